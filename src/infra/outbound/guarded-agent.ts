import { lookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { Agent, Pool } from 'undici';
import type { AddressRules } from './address-rules.js';
import { refused } from './outbound-error.js';

const CONNECT_TIMEOUT_MS = 10_000;

/** Keeps connections. Callers bring their own time limits. */
export function createGuardedAgent(rules: AddressRules): Agent {
  return new Agent({
    factory: (origin) =>
      new Pool(origin, {
        headersTimeout: 0,
        bodyTimeout: 0,
        connect: { timeout: CONNECT_TIMEOUT_MS, lookup: guardedLookup(rules, new URL(origin)) },
      }),
  });
}

/** The socket connects to the very addresses that were checked, so a name cannot change its meaning in between. */
function guardedLookup(rules: AddressRules, origin: URL): LookupFunction {
  return (hostname, options, answer) => {
    lookup(hostname, { ...options, all: true }, (error, addresses) => {
      if (error) return answer(error, []);
      const why = addresses.map(({ address }) => rules.refuseAddress(origin, address)).find(Boolean);
      if (why) answer(refused(why), []);
      else if (options.all) answer(null, addresses);
      else answer(null, addresses[0]!.address, addresses[0]!.family);
    });
  };
}
