import type { Scope } from '../code-runner.js';

// Each function in this folder is copied into the sandbox as source text, so it can use nothing from outside itself.

/** A value that JSON alone would change, as its type and its text. */
export type Tagged = [type: string, value?: unknown];

export type Locales = string[] | undefined;
export type LocaleOptions = Record<string, unknown> | undefined;

export type LocaleRequest =
  | [operation: 'describe']
  | [operation: 'static', owner: string, method: string, args: Tagged[]]
  | [operation: 'member', kind: string, settings: Tagged[], member: string, args: Tagged[]]
  | [operation: 'builtIn', receiver: Tagged, method: string, locales: Tagged, options: Tagged];

export type UrlParts = Record<
  | 'href'
  | 'origin'
  | 'protocol'
  | 'username'
  | 'password'
  | 'host'
  | 'hostname'
  | 'port'
  | 'pathname'
  | 'search'
  | 'hash',
  string
>;

export interface DecoderSettings {
  encoding: string;
  fatal: boolean;
  ignoreBOM: boolean;
}

export type WebRequest =
  | [operation: 'url', address: string, base: string | null]
  | [operation: 'changeUrl', address: string, part: keyof UrlParts, value: string]
  | [operation: 'readQuery', query: string]
  | [operation: 'writeQuery', pairs: [string, string][]]
  | [operation: 'encode', text: string]
  | [operation: 'encoding', label: string]
  | [operation: 'decode', decoder: number, settings: DecoderSettings, isLast: boolean]
  | [operation: 'hash', algorithm: string, encoding: string, text: string];

export type HostReply = { value?: unknown } | { error: string; message: string };

/** What a group of late globals is built with. */
export interface LateTools {
  bridge: Bridge;
  /** Throws what the host threw, and for data that is no buffer or view of one. */
  ask: (request: WebRequest, ...data: unknown[]) => unknown;
}

/** The only ways out of the sandbox. User code never holds them. */
export interface Bridge {
  /** Takes a `LocaleRequest` and gives a `HostReply`, both as JSON. */
  locale: (request: string) => string;
  /** Sorting calls this often, so it skips JSON. `settings` were accepted by `locale` before. */
  compare: (settings: string, left: string, right: string) => number;
  /** Node's `Date.parse`. */
  parseDate: (text: string) => number;
  callbackUrl: (base: string, secret: string, key: string) => string;
  seed: (index: number) => [number, number, number, number];
  /** A new copy of what the calls under way read. */
  scope: () => Scope;
  /** The function that builds a group of late globals. */
  load: (position: number) => (tools: LateTools) => object;
  /** Takes a `WebRequest` as JSON, and gives bytes or a `HostReply` as JSON. */
  web: (request: string, ...bytes: Uint8Array[]) => string | Uint8Array;
  /** A repeatable run makes it from `salt`. */
  uuid: (salt: string) => string;
  /** Without a line, it says whether one would be kept. */
  log: (line?: string) => boolean;
}
