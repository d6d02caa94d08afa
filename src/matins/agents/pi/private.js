// Loaded into Pi under read and edit access. It keeps the tools from the paths that access.py lists.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

export default function (pi) {
  const hidden = JSON.parse(readFileSync(join(dirname(process.env.MATINS_PI_RUN), "private.json"), "utf8"));

  pi.on("tool_call", ({ toolName, input }, ctx) => {
    if (toolName === "bash") return;
    // Put back, so that the path used is the path checked.
    const path = (input.path = real(input.path || ".", ctx.cwd));
    const barred = hidden.find((each) => isUnder(path, each) || (toolName === "grep" && isUnder(each, path)));
    if (barred) return { block: true, reason: `This job may not use ${barred}, or search a folder that holds it.` };
  });
}

function real(given, cwd) {
  const plain = given.startsWith("file://") ? fileURLToPath(given) : given;
  let path = resolve(cwd, plain.replace(/^~(?=[/\\]|$)/, homedir));
  let rest = "";
  while (!existsSync(path) && path !== dirname(path)) {
    rest = join(path.slice(dirname(path).length), rest);
    path = dirname(path);
  }
  return join(realpathSync.native(path), rest);
}

function isUnder(path, folder) {
  return path === folder || path.startsWith(join(folder, sep));
}
