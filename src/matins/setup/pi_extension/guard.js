// Keeps Pi from writing to a session that a run is writing to, and has Pi read what the run added.
import { frame } from "./screen.js";

/** @import { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent" */
/** @import { Bridge } from "./bridge.js" */

// Only a command may switch sessions, so the guard sends itself one with this argument.
const REREAD = "--reread";
const [FOLLOW, STOP, QUIT] = ["Follow the run", "Stop the run", "Quit Pi"];

/**
 * @param {ExtensionAPI} pi
 * @param {Bridge} bridge
 * @returns {(args: string, ctx: ExtensionCommandContext) => Promise<boolean>} Takes the guard's own command.
 */
export function guard(pi, bridge) {
  /** @type {string | undefined} Why no input can be taken now. */
  let barred;
  let freed = new AbortController();
  /** @type {string[]} */
  let lines = [];
  let redraw = () => {};

  const free = () => {
    barred = undefined;
    freed.abort();
  };

  /** @type {(ctx: ExtensionContext, signal: AbortSignal) => Promise<void>} */
  const follow = (ctx, signal) =>
    ctx.ui.custom((tui, theme, keys, done) => {
      const close = () => done(undefined);
      signal.addEventListener("abort", close);
      redraw = () => tui.requestRender();
      bridge.tell("follow");
      return {
        render: (width) => frame(theme, width, barred ?? "", lines, "escape goes back"),
        handleInput: (data) => keys.matches(data, "tui.select.cancel") && close(),
        invalidate() {},
        dispose: () => signal.removeEventListener("abort", close),
      };
    });

  /** @type {(ctx: ExtensionContext, signal: AbortSignal) => Promise<void>} */
  const offer = async (ctx, signal) => {
    do {
      const choice = await ctx.ui.select(barred ?? "", [FOLLOW, STOP, QUIT], { signal });
      if (signal.aborted) return;
      if (choice === QUIT) return ctx.shutdown();
      if (choice === STOP) bridge.tell("stop");
      if (choice && ctx.mode === "tui") await follow(ctx, signal);
    } while (ctx.mode === "tui" && !signal.aborted);
  };

  bridge.on("locked", ({ text }, ctx) => {
    free();
    barred = text;
    lines = [];
    freed = new AbortController();
    return ctx.hasUI && offer(ctx, freed.signal);
  });
  bridge.on("shared", ({ text }) => {
    free();
    bridge.say(text, "warning");
  });
  bridge.on("followed", (event) => {
    lines = event.lines;
    redraw();
  });
  bridge.on("owned", ({ lastMessage }, ctx) => {
    free();
    if (!lastMessage || ctx.sessionManager.getEntry(lastMessage)) {
      return bridge.tell("ready", { isReady: ctx.hasUI });
    }
    barred = "This session was written to after Pi had read it.";
    // Pi renames a command that two extensions have, to "tick:2".
    const ours = pi.getCommands().find(({ sourceInfo }) => sourceInfo.path.includes("matins-pi"));
    if (ctx.hasUI && ours) pi.sendUserMessage(`/${ours.name} ${REREAD}`, { expandPromptTemplates: true });
  });
  bridge.on("ended", free);
  pi.on("session_shutdown", free);

  pi.on("input", async ({ text }, ctx) => {
    await bridge.opened;
    if (!barred || !bridge.isAttached) return { action: "continue" };
    if (ctx.mode === "tui") ctx.ui.setEditorText(text);
    bridge.say(`${barred} Your message was not sent.`, "warning");
    if (!ctx.hasUI) process.exitCode = 1;
    return { action: "handled" };
  });

  return async (args, ctx) => {
    const file = ctx.sessionManager.getSessionFile();
    if (args !== REREAD || !file) return false;
    await ctx.waitForIdle();
    await ctx.switchSession(file);
    return true;
  };
}
