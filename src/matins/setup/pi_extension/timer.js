// The screens of /timer.
import { frame } from "./screen.js";

/** @import { ExtensionContext } from "@earendil-works/pi-coding-agent" */
/** @import { Bridge } from "./bridge.js" */
/** @typedef {{minutes: number, isReset: boolean}} Wait `isReset` stands for the usage limit's reset, exactly. */
/**
 * @typedef {object} Opening
 * @property {"running" | "duration" | "message"} step
 * @property {string[]} notes The running timer, or else the usage limit and the last timer.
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
    const choice = await ctx.ui.select(opening.notes.join("\n"), ["Close", CANCEL]);
    return choice === CANCEL ? bridge.ask("command", { name: "timer", args: "cancel" }) : undefined;
  }
  let custom = "";
  for (; ; step = "duration") {
    const chosen = step === "duration" ? await chooseWait({ ...opening, wait }, bridge, ctx) : wait;
    if (!chosen) return;
    wait = chosen;
    const message = await chooseMessage(opening.message, custom, bridge, ctx);
    if (!message) return;
    if (message !== opening.message) custom = message;
    const summary = await bridge.ask("summary", { ...wait, message });
    const choice = await ctx.ui.select(["Timer: confirm", "", ...summary].join("\n"), [
      "Confirm",
      "Readjust",
    ]);
    if (choice !== "Readjust") return choice && bridge.ask("start", { ...wait, message });
  }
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
 * @param {string} custom What was typed before Readjust.
 * @param {Bridge} bridge
 * @param {ExtensionContext} ctx
 * @returns {Promise<string | undefined>}
 */
async function chooseMessage(usual, custom, bridge, ctx) {
  for (;;) {
    const choice = await ctx.ui.select("Timer: what to send?", [
      usual,
      custom ? `${CUSTOM}: ${custom}` : CUSTOM,
    ]);
    if (!choice || choice === usual) return choice;
    let problem = "";
    /** @type {string | undefined} */
    let draft = custom;
    while (draft !== undefined) {
      draft = await ctx.ui.editor(`Timer: your message, on one line${problem}`, draft);
      try {
        if (draft !== undefined) return await bridge.ask("message", { message: draft });
      } catch (error) {
        problem = `\n${/** @type {Error} */ (error).message}`;
      }
    }
  }
}
