/** @import { Theme } from "@earendil-works/pi-coding-agent" */

/**
 * A screen in the shape of Pi's own dialogs.
 * @param {Theme} theme
 * @param {number} width
 * @param {string} title
 * @param {string[]} body
 * @param {string} keys
 */
export function frame(theme, width, title, body, keys) {
  const rule = theme.fg("border", "─".repeat(width));
  const head = wrap(title, width).map((line) => theme.fg("accent", theme.bold(line)));
  const foot = wrap(keys, width).map((line) => theme.fg("dim", line));
  return [rule, "", ...head, "", ...body.flatMap((line) => wrap(line, width)), "", ...foot, "", rule];
}

/**
 * A model's text on one line, with nothing that a terminal would obey.
 * @param {string} text
 */
export function plain(text) {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ");
}

/**
 * Pi ends at a line wider than the screen, so whatever might be two columns wide counts as two.
 * @param {string} text
 * @param {number} width
 */
export function wrap(text, width, margin = " ") {
  const lines = [margin];
  let used = margin.length;
  for (const character of text) {
    const columns = character < "\u1100" || "←→…".includes(character) ? 1 : 2;
    if (used + columns > width) {
      lines.push(margin);
      used = margin.length;
    }
    lines[lines.length - 1] += character;
    used += columns;
  }
  return lines;
}
