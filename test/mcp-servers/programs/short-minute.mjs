// Makes the MCP SDK's default limit of 60 seconds pass in one, so that a test can outlive it.
globalThis.setTimeout = new Proxy(setTimeout, {
  apply: (schedule, self, [callback, ms, ...rest]) => schedule.call(self, callback, ms === 60_000 ? 1000 : ms, ...rest),
});
