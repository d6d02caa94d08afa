// Hands a due message to Pi, and tells matins whether the model answered it.

/** @import { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent" */
/** @import { Bridge } from "./bridge.js" */
/**
 * @typedef {object} Delivery
 * @property {string} run
 * @property {string} text
 * @property {"held" | "sent" | "queued"} stage
 * @property {number} idleLooks
 */

const LOOK_MS = 100;
// `sendUserMessage` reports neither success nor failure (1.11.0), so a refusal shows only as silence.
const LOOKS_UNTIL_REFUSED = 50;

/**
 * @param {ExtensionAPI} pi
 * @param {Bridge} bridge
 */
export function deliver(pi, bridge) {
  /** @type {Delivery[]} */
  let open = [];
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  let isRunning = false;
  /** @type {string[]} The runs whose messages are in the session, and have no answer yet. */
  let unanswered = [];
  /** @type {string | undefined} The model's last error, which Pi may yet get past by trying again. */
  let refusal;

  /** @param {string} [error] */
  const answered = (error) => {
    for (const run of unanswered) bridge.tell("delivered", { run, error, isRefused: !!error && !!refusal });
    unanswered = [];
    refusal = undefined;
  };

  /** @type {(delivery: Delivery, error?: string) => void} */
  const end = (delivery, error) => {
    open = open.filter((other) => other !== delivery);
    bridge.tell("delivered", { run: delivery.run, error });
  };

  /** @type {(delivery: Delivery, ctx: ExtensionContext) => void} */
  const send = (delivery, ctx) => {
    const name = delivery.text.match(/^\/(\S+)/)?.[1];
    const isCommand = pi.getCommands().some((each) => each.name === name && each.source === "extension");
    delivery.stage = ctx.isIdle() ? "sent" : "queued";
    pi.sendUserMessage(delivery.text, { deliverAs: "followUp", expandPromptTemplates: name !== undefined });
    if (isCommand) end(delivery);
  };

  /** @param {ExtensionContext} ctx */
  const look = (ctx) => {
    clearTimeout(timer);
    const isIdle = ctx.isIdle();
    for (const delivery of open) {
      delivery.idleLooks = isIdle && delivery.stage !== "held" ? delivery.idleLooks + 1 : 0;
      // Busy with no run means that Pi is compacting, and then it refuses messages.
      if (delivery.stage === "held" && (isIdle || isRunning)) send(delivery, ctx);
      else if (delivery.idleLooks > LOOKS_UNTIL_REFUSED && !ctx.hasPendingMessages()) {
        end(delivery, whyNot(delivery, ctx));
      }
    }
    if (open.length) timer = setTimeout(look, LOOK_MS, ctx);
  };

  const forget = () => {
    clearTimeout(timer);
    open = [];
    unanswered = [];
  };

  bridge.on("deliver", ({ run, text }, ctx) => {
    open.push({ run, text, stage: "held", idleLooks: 0 });
    look(ctx);
  });
  bridge.on("ended", forget);
  pi.on("session_shutdown", forget);
  pi.on("agent_start", () => {
    isRunning = true;
  });
  pi.on("agent_settled", () => {
    isRunning = false;
    answered(refusal ?? "Pi was stopped before the model answered");
  });
  pi.on("message_update", () => answered());
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    if (message.stopReason === "error") refusal = message.errorMessage || "the model gave an error";
    else if (message.stopReason !== "aborted") answered();
  });
  pi.on("message_start", ({ message }, ctx) => {
    if (message.role !== "user") return;
    const { content } = message;
    const text =
      typeof content === "string" ? content : content.map((part) => "text" in part && part.text).join();
    const sent = open.filter(({ stage }) => stage !== "held");
    // A template, a skill or another extension may have rewritten it. With nothing left queued, this is it.
    const isRewritten = (/** @type {Delivery} */ each) =>
      !ctx.hasPendingMessages() &&
      (each.stage === "sent" || each.text.startsWith("/") || text.includes(each.text.trim()));
    const taken = sent.find((each) => text === each.text) ?? sent.find(isRewritten);
    if (!taken) return;
    open = open.filter((other) => other !== taken);
    unanswered.push(taken.run);
    bridge.tell("taken", { run: taken.run });
  });
}

/**
 * @param {Delivery} delivery
 * @param {ExtensionContext} ctx
 */
function whyNot({ stage }, { model, modelRegistry }) {
  if (stage === "queued") return "the message was taken out of Pi's queue before the agent saw it";
  if (!model) return "Pi has no model; choose one with /model";
  if (!modelRegistry.hasConfiguredAuth(model)) return `Pi is not logged in to ${model.provider}; type /login`;
  return "Pi started no turn for the message";
}
