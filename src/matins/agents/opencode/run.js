// A plugin for one headless run of OpenCode (as seen in 1.19.5). Its stream leaves out the model, retries,
// its end, calls under way and all of a subagent's usage. Its rules for the shell overlook redirections.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";

// A quick call is left to OpenCode's own record, which comes in order with the text around it.
const SLOW_MS = 500;
const QUOTED = String.raw`'[^']*'|"[^"$\`\\]*"`;
const PLAIN = new RegExp(String.raw`^(?:${QUOTED}|[^'"<>\`$()\\#])*$`);
const COMMANDS = new RegExp(String.raw`(?:${QUOTED}|[^'";&|\n])+`, "g");
const HARMLESS = / 2>(?:&1|\/dev\/null)(?=$|[\s;&|])/g;

function allowed(line, patterns) {
  const text = line.replace(HARMLESS, "");
  const literal = (part) => part.replace(/[\\.+?^$|(){}[\]]/g, "\\$&");
  const globs = patterns.map((pattern) => new RegExp(`^${pattern.split("*").map(literal).join(".*")}$`, "s"));
  const commands = (text.match(COMMANDS) ?? []).map((command) => command.trim()).filter(Boolean);
  return PLAIN.test(text) && commands.every((command) => globs.some((glob) => glob.test(command)));
}

const real = (path) =>
  existsSync(path) || path === dirname(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));
const isUnder = (path, folder) => path === folder || path.startsWith(join(folder, sep));

export const Matins = async ({ client, directory }) => {
  const { tools, allow, hidden, effort } = JSON.parse(readFileSync(process.env.MATINS_OPENCODE_RUN, "utf8"));
  const subagents = new Set();
  const slow = new Map();
  let writing, begun, state = "busy";
  const send = (type, fields) => process.stdout.write(JSON.stringify({ type, ...fields }) + "\n");

  // A command's output is shown only under its call.
  function onRunning(part) {
    const call = slow.get(part.id) ?? { timer: setTimeout(announce, SLOW_MS) };
    const print = () => call.output && send("printing", { text: call.output.replace(/^\.\.\./, "…") });
    function announce() {
      send("tool_start", { part: { ...part, state: { input: part.state.input } } });
      call.announced = true;
      print();
    }
    slow.set(part.id, Object.assign(call, { output: part.state.metadata?.output }));
    if (call.announced) print();
  }

  function onPart(part) {
    if (subagents.has(part.sessionID)) {
      if (part.type === "step-finish") send("subagent_step", { part });
    } else if (part.type === "text") {
      writing = part.id;
    } else if (part.type === "tool" && part.state.status === "running") {
      onRunning(part);
    } else if (part.type === "tool") {
      clearTimeout(slow.get(part.id)?.timer);
      slow.delete(part.id);
    }
  }

  return {
    async config(config) {
      // A slash command may name an agent with rules of its own.
      for (const command of tools ? Object.values(config.command ?? {}) : []) delete command.agent;
    },
    async "tool.execute.before"({ tool }, { args }) {
      if (tools && !(tools.includes(tool) && (tool !== "bash" || allowed(args.command, allow))))
        throw new Error("This call is not allowed in this run.");
      // Its own rules go by the path as it is spelled, and so miss a link.
      const path = hidden.length && real(resolve(directory, args.filePath ?? args.path ?? "."));
      if (hidden.some((each) => isUnder(path, each) || (tool === "grep" && isUnder(each, path))))
        throw new Error("This call is not allowed in this run.");
    },
    async "chat.params"({ sessionID, model: { id, providerID, variants } }) {
      if (begun) return;
      begun = true;
      send("model", { model: id, provider: providerID, sessionID });
      if (effort && !variants?.[effort]) send("no_variant", { name: effort });
      for (const [name, { status }] of Object.entries((await client.mcp.status()).data ?? {}))
        if (status === "failed" || status.startsWith("needs")) send("server_failed", { name, status });
    },
    async event({ event: { type, properties } }) {
      // Before the first request, a fork announces each part that it copies.
      if (!begun) return;
      const { info, status, sessionID } = properties;
      if (type === "session.created" && info.parentID) subagents.add(info.id);
      else if (type === "message.part.updated") onPart(properties.part);
      else if (type === "message.part.delta" && properties.partID === writing)
        send("delta", { text: properties.delta });
      else if (type === "session.status" && status.type === "retry")
        send("retry", { ...status, sessionID, timestamp: Date.now() });
      else if (type === "session.status" && !subagents.has(sessionID) && status.type !== state)
        send((state = status.type));
    },
  };
};
