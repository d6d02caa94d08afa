// The screens of /timer.
import { frame, plain } from "./screen.js";

/** @import { ExtensionContext } from "@earendil-works/pi-coding-agent" */
/** @import { Bridge } from "./bridge.js" */
/** @typedef {{minutes: number, isReset: boolean}} Wait `isReset` stands for the usage limit's reset, exactly. */
/**
 * @typedef {object} Opening
 * @property {"running" | "duration" | "message"} step
 * @property {string[]} notes The usage limit and the last timer.
 * @property {Wait} wait
 * @property {number} most In minutes.
 * @property {string} message
 */

const CUSTOM = "A message of my own";
const CANCEL = "Cancel the timer";
// A held key repeats every 30 to 85 ms, and a quick finger taps about every 120.
const REPEAT_MS = 95;
const REPEATS_OF_A_HOLD = 4;
const RAMP = [
  [1400, 30],
  [700, 10],
  [300, 5],
];

/**
 * @param {Opening} opening
 * @param {Bridge} bridge
 * @param {ExtensionContext} ctx
 * @returns {Promise<string | undefined>} What to say of it.
 */
export async function showTimer(opening, bridge, ctx) {
  let { step, wait } = opening;
  if (step === "running") {
    const choice = await choose(ctx, "Timer", ["Close", CANCEL], { body: () => bridge.ask("running") });
    return choice === 1 ? bridge.ask("command", { name: "timer", args: "cancel" }) : undefined;
  }
  const draft = { custom: "", isCustom: false };
  for (; ; step = "duration") {
    const chosen = step === "duration" ? await chooseWait({ ...opening, wait }, bridge, ctx) : wait;
    if (!chosen) return;
    wait = chosen;
    const message = await chooseMessage(opening.message, draft, bridge, ctx);
    if (!message) continue;
    const body = () => bridge.ask("summary", { ...wait, message });
    const choice = await choose(ctx, "Timer: confirm", ["Confirm", "Readjust"], { body, escapeTo: "cancel" });
    if (choice === undefined) return;
    if (choice === 0) return bridge.ask("start", { ...wait, message });
  }
}

/**
 * Pi's own list takes no left and right, has no preselection, and cannot change its text.
 * @param {ExtensionContext} ctx
 * @param {string} title
 * @param {string[]} choices
 * @param {{body?: () => Promise<string[]>, first?: number, escapeTo?: string}} more `body` is asked each second.
 * @returns {Promise<number | undefined>}
 */
async function choose(ctx, title, choices, { body, first = 0, escapeTo = "close" }) {
  let lines = (await body?.()) ?? [];
  return ctx.ui.custom((tui, theme, keys, done) => {
    let at = first;
    const refresh = async () => {
      lines = (await body?.().catch((error) => [error.message])) ?? [];
      tui.requestRender();
    };
    const clock = setInterval(refresh, 1000);
    return {
      render(width) {
        const rows = choices.map((choice, each) => `${each === at ? "→" : " "} ${choice}`);
        const help = `arrows choose · enter next · escape ${escapeTo}`;
        const screen = frame(theme, width, title, [...lines, ...(lines.length ? [""] : []), ...rows], help);
        return screen.map((line) => (line.startsWith(" → ") ? theme.fg("accent", line) : line));
      },
      handleInput(data) {
        if (keys.matches(data, "tui.select.cancel")) return done(undefined);
        if (keys.matches(data, "tui.select.confirm")) return done(at);
        if (keys.matches(data, "tui.select.up") || keys.matches(data, "tui.editor.cursorLeft")) at--;
        if (keys.matches(data, "tui.select.down") || keys.matches(data, "tui.editor.cursorRight")) at++;
        at = Math.max(0, Math.min(choices.length - 1, at));
        tui.requestRender();
      },
      invalidate() {},
      dispose: () => clearInterval(clock),
    };
  });
}

/**
 * @param {Opening} opening
 * @param {Bridge} bridge
 * @param {ExtensionContext} ctx
 * @returns {Promise<Wait | undefined>}
 */
function chooseWait({ wait, most, notes }, bridge, ctx) {
  return ctx.ui.custom((tui, theme, keys, done) => {
    const stride = ramp();
    let isTyping = false;
    let preview = "";
    const refresh = async () => {
      preview = await bridge.ask("preview", wait).catch((error) => error.message);
      tui.requestRender();
    };
    /** @type {(minutes: number, typing: boolean) => void} */
    const set = (minutes, typing) => {
      wait = { minutes, isReset: false };
      isTyping = typing;
      refresh();
    };
    const fits = () => wait.isReset || (wait.minutes >= 1 && wait.minutes <= most);
    const clock = setInterval(refresh, 1000);
    refresh();
    return {
      render(width) {
        const body = [`Minutes: ${wait.minutes || ""}_`, preview, ...(notes.length ? ["", ...notes] : [])];
        const help = "down more · up less · digits type · enter next · escape cancel";
        return frame(theme, width, "Timer: how long?", body, help);
      },
      handleInput(data) {
        const sign = keys.matches(data, "tui.select.down") ? 1 : keys.matches(data, "tui.select.up") ? -1 : 0;
        const digits = digitsOf(data);
        if (sign)
          set(Math.min(most, Math.max(1, wait.minutes + sign * stride(sign, performance.now()))), false);
        else if (digits) set(Number(`${isTyping ? wait.minutes : ""}${digits}`.slice(0, 6)), true);
        else if (keys.matches(data, "tui.editor.deleteCharBackward"))
          set(Math.floor(wait.minutes / 10), true);
        else if (keys.matches(data, "tui.select.cancel")) done(undefined);
        else if (keys.matches(data, "tui.select.confirm") && fits()) done(wait);
      },
      invalidate() {},
      dispose: () => clearInterval(clock),
    };
  });
}

/** Gives the minutes that a press of an arrow is worth. Most terminals do not tell a repeat from a tap. */
export function ramp() {
  let held = { sign: 0, since: 0, last: 0, repeats: 0 };
  return (/** @type {number} */ sign, /** @type {number} */ now) => {
    const isRepeat = sign === held.sign && now - held.last <= REPEAT_MS;
    held = { sign, since: isRepeat ? held.since : now, last: now, repeats: isRepeat ? held.repeats + 1 : 0 };
    return (held.repeats >= REPEATS_OF_A_HOLD && RAMP.find(([after]) => now - held.since >= after)?.[1]) || 1;
  };
}

/**
 * Typed, pasted, or in the Kitty keyboard protocol, where the keypad's 0 is 57399.
 * @param {string} data
 */
function digitsOf(data) {
  if (!data.startsWith("\x1b")) return data.match(/^\d+$/)?.[0];
  const code = Number(data.slice(1).match(/^\[(\d+)[\d:;]*u$/)?.[1]);
  const digit = code - (code >= 57399 ? 57399 : 48);
  return digit >= 0 && digit <= 9 ? String(digit) : data.slice(1).match(/^\[200~\s*(\d+)\s*.\[201~$/)?.[1];
}

/**
 * @param {string} usual
 * @param {{custom: string, isCustom: boolean}} kept What was typed and chosen, for after Readjust.
 * @param {Bridge} bridge
 * @param {ExtensionContext} ctx
 * @returns {Promise<string | undefined>}
 */
async function chooseMessage(usual, kept, bridge, ctx) {
  for (;;) {
    const choices = [usual, kept.custom ? `${CUSTOM}: ${plain(kept.custom)}` : CUSTOM];
    const first = Number(kept.isCustom);
    const choice = await choose(ctx, "Timer: what to send?", choices, { first, escapeTo: "back" });
    if (choice === undefined) return;
    kept.isCustom = choice === 1;
    if (!kept.isCustom) return usual;
    let problem = "";
    /** @type {string | undefined} */
    let draft = kept.custom;
    for (;;) {
      draft = await ctx.ui.editor(`Timer: your message, on one line${problem}`, draft);
      if (draft === undefined) break;
      try {
        kept.custom = await bridge.ask("message", { message: draft });
        return kept.custom;
      } catch (error) {
        problem = `\n${/** @type {Error} */ (error).message}`;
      }
    }
  }
}
