// Makes the MCP SDK's default limit of 60 seconds pass in one, so that a test can outlive it. Other timers are left alone.
const isTheSdks = (ms) => ms === 60_000 && new Error().stack.includes('@modelcontextprotocol/client');

globalThis.setTimeout = new Proxy(setTimeout, {
  apply: (schedule, self, [callback, ms, ...rest]) => schedule.call(self, callback, isTheSdks(ms) ? 1000 : ms, ...rest),
});
