// The line to matins: one Python process for each open session, and a JSON object on each line.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

/** @import { ChildProcessWithoutNullStreams as Child } from "node:child_process" */
/** @import { ExtensionContext } from "@earendil-works/pi-coding-agent" */
/**
 * @typedef {object} Setup What `matins setup pi` wrote.
 * @property {string} python
 * @property {string} home
 * @property {{name: string, description: string, inputSchema: any}[]} tools
 * @property {Record<string, string>} commands
 */
/** @typedef {{child: Child, bridge: Bridge | undefined}} Line */

/**
 * Processes that outlast a reload, by session, so that the session's lock is never free while Pi has it open.
 * @type {Map<string, Line>}
 */
const parked = new Map();
const RESTARTS = 3;
let lastId = 0;

export class Bridge {
  /** @type {ExtensionContext | undefined} */
  #ctx;
  /** @type {Line | undefined} */
  #line;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #asked = new Map();
  /** @type {[string, (event: any, ctx: ExtensionContext) => unknown][]} */
  #listeners = [];
  #restarts = 0;
  #isUp = false;
  #hasComplained = false;
  #setup;

  /** Settles once matins has said who holds the session, or has failed to start. */
  opened = Promise.resolve();

  /** @param {Setup} setup */
  constructor(setup) {
    this.#setup = setup;
  }

  get isAttached() {
    return this.#ctx !== undefined;
  }

  get isUp() {
    return this.#isUp;
  }

  /** @param {ExtensionContext} ctx */
  attach(ctx) {
    this.#ctx = ctx;
    // In a run the runner holds the lock, and a session with no file and no screen needs none.
    const isNeeded = !process.env.MATINS_RUN_ID && (ctx.hasUI || ctx.sessionManager.getSessionFile());
    if (isNeeded) this.#open(ctx);
  }

  /** @param {boolean} willReturn The same session is about to be loaded again. */
  detach(willReturn) {
    const line = this.#line;
    if (line && this.#ctx) {
      this.tell("ready", { isReady: false });
      line.bridge = undefined;
      if (willReturn) parked.set(this.#ctx.sessionManager.getSessionId(), line);
      else line.child.stdin.end();
    }
    this.#ctx = this.#line = undefined;
    this.#abandon(new Error("the session was closed"));
  }

  /**
   * @param {string} event
   * @param {(event: any, ctx: ExtensionContext) => unknown} listener
   */
  on(event, listener) {
    this.#listeners.push([event, listener]);
  }

  /**
   * Starts the process if need be.
   * @param {string} op
   * @param {object} [fields]
   * @returns {Promise<any>}
   */
  ask(op, fields) {
    return new Promise((resolve, reject) => {
      if (!this.#ctx) throw new Error("the session was closed");
      if (!this.#line) this.#open(this.#ctx);
      this.#asked.set(++lastId, { resolve, reject });
      this.tell(op, { ...fields, id: lastId });
    });
  }

  /**
   * @param {string} op
   * @param {object} [fields]
   */
  tell(op, fields) {
    const model = this.#ctx?.model && `${this.#ctx.model.provider}/${this.#ctx.model.id}`;
    this.#line?.child.stdin.write(`${JSON.stringify({ op, model, ...fields })}\n`);
  }

  /**
   * @param {string} text
   * @param {"info" | "warning" | "error"} level
   */
  say(text, level) {
    const ctx = this.#ctx;
    if (!ctx) return;
    if (!ctx.hasUI) process.stderr.write(`${text}\n`);
    else if (ctx.mode !== "tui" || level !== "info") ctx.ui.notify(text, level);
    else ctx.ui.notify(ctx.ui.theme.fg("text", text));
  }

  /** @param {ExtensionContext} ctx */
  #open(ctx) {
    const session = ctx.sessionManager.getSessionId();
    const kept = parked.get(session);
    parked.delete(session);
    this.#line = kept?.child.stdin.writable ? kept : start(this.#setup);
    this.#line.bridge = this;
    const file = ctx.sessionManager.getSessionFile() ?? null;
    const extension = fileURLToPath(new URL(".", import.meta.url));
    this.opened = this.ask("open", { session, file, cwd: ctx.cwd, pid: process.pid, extension }).then(
      () => {
        this.#isUp = true;
        this.receive({ event: "opened" });
      },
      (error) => this.#complain(error.message),
    );
  }

  /** @param {{id?: number, event?: string, error?: string, [field: string]: unknown}} message */
  receive(message) {
    const asked = this.#asked.get(message.id ?? 0);
    this.#asked.delete(message.id ?? 0);
    if (message.error === undefined) asked?.resolve(message.result);
    else asked?.reject(new Error(message.error));
    for (const [event, listener] of this.#listeners) {
      // An error that escaped from here would end Pi.
      const hear = async () => this.#ctx && listener(message, this.#ctx);
      if (event === message.event) hear().catch((error) => this.say(`matins: ${error.message}`, "error"));
    }
  }

  /** @param {string} why */
  ended(why) {
    const advice = 'install it again and run "matins setup pi"';
    const problem = this.#isUp ? `matins stopped (${why})` : `matins cannot start (${why}); ${advice}`;
    const mayRestart = this.#isUp && this.#restarts++ < RESTARTS;
    this.#line = undefined;
    this.#isUp = false;
    this.#abandon(new Error(problem));
    this.receive({ event: "ended" });
    if (mayRestart && this.#ctx) return this.#open(this.#ctx);
    this.receive({ event: "status", parts: [["matins: not running", "error"]] });
    this.#complain(problem);
  }

  /** @param {string} problem */
  #complain(problem) {
    if (!this.#hasComplained) this.say(problem, "warning");
    this.#hasComplained = true;
  }

  /** @param {Error} error */
  #abandon(error) {
    for (const { reject } of this.#asked.values()) reject(error);
    this.#asked.clear();
  }
}

/** @param {Setup} setup */
function start({ python, home }) {
  const child = spawn(python, ["-P", "-m", "matins.pi"], {
    env: { ...process.env, MATINS_HOME: process.env.MATINS_HOME || home },
    // Out of reach of the terminal's signals: it ends when Pi closes its input, and can tidy up first.
    detached: process.platform !== "win32",
    windowsHide: true,
  });
  /** @type {Line} */
  const line = { child, bridge: undefined };
  let rest = "";
  let errors = "";
  child.stdout.setEncoding("utf8").on("data", (/** @type {string} */ data) => {
    const lines = (rest + data).split("\n");
    rest = lines.pop() ?? "";
    // A sitecustomize or a wrapper script may print before matins takes over the stream.
    for (const text of lines)
      if (text.startsWith('{"matins":')) line.bridge?.receive(JSON.parse(text).matins);
  });
  child.stderr.setEncoding("utf8").on("data", (data) => {
    errors = (errors + data).slice(-1000);
  });
  child.stdin.on("error", () => {});
  child.on("error", (error) => {
    errors = error.message;
  });
  child.on("close", (code, signal) => {
    line.bridge?.ended(errors.trim().split("\n").pop() || signal || `exit ${code}`);
  });
  return line;
}
