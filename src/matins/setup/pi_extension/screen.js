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
 * Pi ends at a line wider than the screen, so whatever might be two columns wide counts as two.
 * @param {string} text
 * @param {number} width
 */
function wrap(text, width) {
  const lines = [" "];
  let used = 1;
  for (const character of text) {
    const columns = character < "\u1100" ? 1 : 2;
    if (used + columns > width) {
      lines.push(" ");
      used = 1;
    }
    lines[lines.length - 1] += character;
    used += columns;
  }
  return lines;
}
