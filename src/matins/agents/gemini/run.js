// Node loads this before Gemini (as seen in 0.72.0), for two things that no flag or variable gives. Settings
// would, but the only file of settings that can be named for one run must belong to root.

// Gemini starts itself again with a larger heap. Past that, its commands get the user's own options.
if (process.env.GEMINI_CLI_NO_RELAUNCH) {
  const own = process.env.NODE_OPTIONS.replace(/ ?--import=data:\S+$/, "");
  if (own) process.env.NODE_OPTIONS = own;
  else delete process.env.NODE_OPTIONS;
}

// Neither the stream nor the session says why a reply ended, so one that was cut off reads as whole.
const write = process.stdout.write.bind(process.stdout);
JSON.parse = new Proxy(JSON.parse, {
  apply(parse, self, args) {
    const value = Reflect.apply(parse, self, args);
    const reply = value?.response ?? value;
    const reason = reply?.candidates?.[0]?.finishReason;
    if (reason) write(`${JSON.stringify({ type: "finish", reason, total: reply.usageMetadata?.totalTokenCount })}\n`);
    return value;
  },
});

// The shell tool kills a command that prints nothing for five minutes. The job's timeout is the limit.
const LONGEST_MS = 2 ** 31 - 1;
globalThis.setTimeout = new Proxy(setTimeout, {
  apply(set, self, [work, ms, ...rest]) {
    const isShells = String(work).includes("timeoutController.abort") && /resetTimeout/.test(new Error().stack);
    return Reflect.apply(set, self, [work, isShells ? LONGEST_MS : ms, ...rest]);
  },
});
