// How a call of one of the tools shows in Pi: a line for the call and a line for the reply. The model gets JSON.
import { plain, wrap } from "./screen.js";

/** @import { ToolRenderers } from "@earendil-works/pi-coding-agent" */

/**
 * @param {string} name
 * @returns {ToolRenderers}
 */
export function renderers(name) {
  return {
    renderCall(/** @type {any} */ args, theme, { expanded }) {
      const about = [args?.id, args?.when, args?.runId, args?.prompt].filter(Boolean).join(" · ");
      const lines = expanded ? [name, ...spelledOut(args)] : [`${name} ${about}`];
      return component(lines, expanded, (line) =>
        line.replace(name, theme.fg("toolTitle", theme.bold(name))),
      );
    },
    renderResult({ content }, { expanded }, theme, { isError }) {
      const text = content.map((part) => ("text" in part ? part.text : "")).join("");
      const reply = isError ? undefined : parsed(text);
      const lines = reply ? (expanded ? spelledOut(reply) : [gist(reply), ...(reply.notes ?? [])]) : [text];
      const paint = (/** @type {string} */ line) => theme.fg(isError ? "error" : "toolOutput", line);
      // An error or a note is for the person too, so only the gist is cut to one line.
      return component(lines, expanded || !reply, paint);
    },
  };
}

/** @param {any} reply */
function gist(reply) {
  if (reply.jobs) {
    const names = reply.jobs.map((/** @type {any} */ job) => job.id).join(", ");
    return `${reply.total} job${reply.total === 1 ? "" : "s"}${names && `: ${names}`}`;
  }
  if (reply.runs) return reply.runs.map(outcome).reverse().join("; ") || "no runs";
  if (reply.runId) return outcome(reply);
  if (reply.deleted) return "deleted";
  const state = reply.review ? "waits for your review" : reply.enabled ? "enabled" : "disabled";
  const next = reply.enabled && reply.next?.[0] && `next ${moment(reply.next[0])}`;
  return [reply.existed && "was there already", state, reply.schedule, next].filter(Boolean).join(", ");
}

/** @param {any} run */
function outcome({ jobId, status, reason }) {
  return `${jobId} ${status}${reason ? ` (${reason})` : ""}`;
}

/** @param {string} instant */
function moment(instant) {
  const date = new Date(instant);
  return `${date.toDateString().slice(0, 10)} ${date.toTimeString().slice(0, 5)}`;
}

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined; // Another extension has rewritten it.
  }
}

/** @param {unknown} value */
function spelledOut(value) {
  return JSON.stringify(value ?? {}, null, 2).split("\n");
}

/**
 * @param {string[]} lines
 * @param {boolean} isWhole Otherwise the first is cut to the width of the screen.
 * @param {(line: string) => string} paint
 */
function component(lines, isWhole, paint) {
  return {
    render: (/** @type {number} */ width) =>
      lines.flatMap((line, at) => {
        const rows = wrap(plain(line), width - 1, "");
        return (isWhole || at > 0 || rows.length === 1 ? rows : [`${rows[0]}…`]).map(paint);
      }),
    invalidate() {},
  };
}
