// Nothing here imports one of Pi's packages: Node can then load it as it is. With such an import Pi (1.11.0)
// compiles each file first, which takes 200 ms whenever its cache is cold.
import { readFileSync } from "node:fs";
import { Bridge } from "./bridge.js";
import { renderers } from "./calls.js";
import { deliver } from "./delivery.js";
import { guard } from "./guard.js";
import { showTimer } from "./timer.js";

/** @import { ExtensionAPI, ExtensionContext, SessionEntry, ThemeColor } from "@earendil-works/pi-coding-agent" */
/** @import { Setup } from "./bridge.js" */

/**
 * What became of the timer of the session that was left. Pi clears its screen, so the next session says it.
 * @type {string | undefined}
 */
let parting;

/** @param {ExtensionAPI} pi */
export default function (pi) {
  if (!isFirstCopy(pi)) return;
  /** @type {Setup} */
  const setup = JSON.parse(readFileSync(new URL("setup.json", import.meta.url), "utf8"));
  const bridge = new Bridge(setup);
  const reread = guard(pi, bridge);
  deliver(pi, bridge);
  reportLimits(pi, bridge);

  pi.on("session_start", (_, ctx) => {
    bridge.attach(ctx);
    if (parting) bridge.say(parting, "warning");
    parting = undefined;
  });
  pi.on("session_shutdown", async ({ reason, targetSessionFile }, ctx) => {
    const isSame = reason === "resume" && targetSessionFile === ctx.sessionManager.getSessionFile();
    const willReturn = reason === "reload" || isSame;
    if (!willReturn && reason !== "quit" && bridge.isUp) {
      const failed = (/** @type {Error} */ error) =>
        `A timer of the last session may still be set: ${error.message}`;
      parting = await bridge.ask("leave").catch(failed);
    }
    bridge.detach(willReturn);
  });
  bridge.on("status", (/** @type {{parts: [string, ThemeColor][]}} */ { parts }, { ui, mode }) => {
    const painted = parts.map(([text, colour]) => (mode === "tui" ? ui.theme.fg(colour, text) : text));
    ui.setStatus("matins", painted.join(" · ") || undefined);
  });
  bridge.on("notice", ({ text, level }) => bridge.say(text, level));

  for (const { name, description, inputSchema } of setup.tools) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: inputSchema,
      ...renderers(name),
      async execute(_id, args) {
        const text = await bridge.ask("tool", { name, arguments: args, tools: pi.getActiveTools() });
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }

  for (const [name, description] of Object.entries(setup.commands)) {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions: (prefix) => bridge.ask("complete", { name, prefix }).catch(() => null),
      async handler(args, ctx) {
        if (await reread(args, ctx)) return;
        try {
          const reply = await bridge.ask("command", { name, args, screens: ctx.mode === "tui" });
          const text = typeof reply === "string" ? reply : await showTimer(reply, bridge, ctx);
          if (text) bridge.say(text, "info");
        } catch (error) {
          bridge.say(/** @type {Error} */ (error).message, "error");
        }
      },
    });
  }
}

/** @param {ExtensionAPI} pi */
function isFirstCopy(pi) {
  const roll = { answered: false };
  pi.events.emit("matins:roll-call", roll);
  pi.events.on("matins:roll-call", (later) =>
    Object.assign(/** @type {object} */ (later), { answered: true }),
  );
  return !roll.answered;
}

/**
 * @param {ExtensionAPI} pi
 * @param {Bridge} bridge
 */
function reportLimits(pi, bridge) {
  let response = {};
  /** @type {(ctx: ExtensionContext, isNew: boolean) => void} */
  const report = (ctx, isNew) => {
    const entry = ctx.sessionManager.getBranch().findLast(isReply);
    if (entry?.type !== "message" || entry.message.role !== "assistant") return;
    const { stopReason, errorMessage = "" } = entry.message;
    if (stopReason === "aborted") return;
    const error = stopReason === "error" ? errorMessage : null;
    bridge.tell("replied", { error, at: Date.parse(entry.timestamp), isNew, ...response });
  };
  pi.on("before_provider_request", () => {
    response = {};
  });
  pi.on("after_provider_response", ({ status, headers }) => {
    response = status < 400 ? {} : { status, retryAfter: headers["retry-after"] };
  });
  // Only a person's own session is resumed by the setting: not a script's, and not a run's.
  pi.on("agent_settled", (_, ctx) => report(ctx, ctx.hasUI && !process.env.MATINS_RUN_ID));
  bridge.on("opened", (_, ctx) => report(ctx, false));
}

/** @param {SessionEntry} entry */
function isReply(entry) {
  return entry.type === "message" && entry.message.role === "assistant";
}
