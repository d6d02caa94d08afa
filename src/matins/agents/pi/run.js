// Loaded into Pi for one run. It does what Pi's flags cannot; command.py writes the settings that it reads.
import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

// `sendUserMessage` returns before its turn starts, and nothing tells that one is on its way.
const QUIET_MS = 1000;

export default function (pi) {
  const { instructions, tools, allow, data } = JSON.parse(readFileSync(process.env.MATINS_PI_RUN, "utf8"));
  let starts = 0;

  // `--append-system-prompt` would displace the user's own APPEND_SYSTEM.md (1.11.0).
  pi.on("before_agent_start", (event) => ({
    systemPrompt: instructions ? `${event.systemPrompt}\n\n${instructions}` : undefined,
    message: starts++ === 0 && data ? { customType: "matins-data", content: data, display: true } : undefined,
  }));

  // In JSON mode a notice goes nowhere, and only a notice says that an MCP server did not start.
  pi.on("session_start", (_, ctx) => {
    if (ctx.hasUI) return;
    ctx.ui.notify = (message) => message.startsWith("MCP servers") && pi.appendEntry("matins-notice", message);
  });

  pi.on("tool_call", ({ toolName, input }, ctx) => {
    const reason = tools && refusal(toolName, input, ctx.cwd, tools, allow);
    return reason ? { block: true, reason } : undefined;
  });

  pi.on("after_provider_response", ({ status, headers }) => {
    if (status < 400) return;
    const after = headers["retry-after"];
    const resetsAt = Math.round(Date.now() + after * 1000) || Date.parse(after) || null;
    pi.appendEntry("matins-response", { status, resetsAt });
  });

  pi.registerCommand("matins-settle", {
    description: "Return once all that a slash command set going has ended",
    handler: async (_, ctx) => {
      let seen;
      do {
        await ctx.waitForIdle();
        seen = starts;
        await new Promise((done) => setTimeout(done, QUIET_MS));
      } while (seen !== starts || !ctx.isIdle());
    },
  });
}

function refusal(tool, input, cwd, tools, allow) {
  if (!tools.includes(tool)) return `This job may not use ${tool}.`;
  if (tool === "bash" && !new RegExp(allow.expression).test(input.command.trim())) return allow.reason;
  if (tool === "write" || tool === "edit") {
    // Put back, so that the path written is the path checked.
    input.path = real(resolve(cwd, input.path.replace(/^~(?=\/|$)/, homedir)));
    const inside = relative(realpathSync(cwd), input.path);
    // What is written to .git or .pi would run as a hook or an extension.
    if (isAbsolute(inside) || inside.split(sep).some((part) => /^\.(\.|git|pi)$/i.test(part))) {
      return `This job may write only inside ${cwd}, and not to .git or .pi.`;
    }
  }
}

function real(path) {
  const exists = lstatSync(path, { throwIfNoEntry: false });
  return exists ? realpathSync(path) : join(real(dirname(path)), basename(path));
}
