// Runs outside the sandbox: starts srt's proxy, starts inside.py under srt, and reports what happened.
// The `srt` command would do, but it does not say which hosts it refused, and it exits 0 after a signal.
import { spawn } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { enableCompileCache } from "node:module";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const MOST_HOSTS = 50;

const [library, compileCache, planFile] = process.argv.slice(2);
const report = (event) => appendFileSync(plan.report, `${JSON.stringify(event)}\n`);
const blocked = new Set();
const runner = process.ppid;

function refuse({ host, port }) {
  const address = `${host.includes(":") && !host.startsWith("[") ? `[${host}]` : host}:${port}`;
  if (blocked.size < MOST_HOSTS && !blocked.has(address)) {
    blocked.add(address);
    report({ blocked: address });
  }
  return false;
}

// srt leaves placeholders for absent files in its own folder, and `git add` fails on them.
process.chdir(dirname(planFile));
enableCompileCache(compileCache);
const { SandboxManager: srt } = await import(pathToFileURL(library).href);

// The runner starts this first, and writes the plan meanwhile. If it dies before that, nothing is to run.
while (!existsSync(planFile)) {
  if (process.ppid !== runner) process.exit(1);
  await setTimeout(2);
}
const plan = JSON.parse(readFileSync(planFile, "utf8"));

async function wrap() {
  // srt (0.0.84) sleeps 100 ms if the socat that it starts is not up at once, so the check is made just then.
  let checked;
  const check = () => (checked ??= srt.checkDependencies());
  subscribe("child_process", () => queueMicrotask(check));
  await srt.initialize(plan.settings, refuse);
  // Each warning is of a protection that srt would go without.
  const { warnings } = check();
  if (warnings.length) throw new Error(warnings.join("; "));
  const { filesystem } = plan.settings;
  const proxy = srt.getLinuxHttpSocketPath();
  const allowRead = proxy ? [...filesystem.allowRead, proxy] : filesystem.allowRead;
  return srt.wrapWithSandbox(plan.command, undefined, { filesystem: { ...filesystem, allowRead } });
}

const wrapped = await wrap().catch((error) => {
  console.error(error.message);
  process.exit(1);
});

// The runner sends TERM to every process. Only the command may act on it: if bubblewrap did, the command
// would be killed with no time to tidy up. The last `exit` keeps the shell as bubblewrap's parent.
process.removeAllListeners("SIGTERM").on("SIGTERM", () => {});
const stdio = ["inherit", "inherit", "inherit", "pipe"];
const child = spawn("/bin/sh", ["-c", `trap '' TERM; ${wrapped}; exit $?`], { stdio });

function end(status) {
  if (status >= 0) process.exit(status);
  process.removeAllListeners("SIGTERM").once("exit", () => process.kill(process.pid, -status));
  process.exit(128 - status);
}

// inside.py says when the command has started, and how it ended. It stays while the command has left
// processes behind, which the runner then ends as it does outside.
let status;
createInterface({ input: child.stdio[3] }).on("line", (line) => {
  const event = JSON.parse(line);
  report(event);
  status = event.status;
  if (event.stays) end(status);
});
child.on("close", (code) => srt.reset().finally(() => end(status ?? code ?? 1)));
