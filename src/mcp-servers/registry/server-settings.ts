import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { HEADER_NAME, HEADER_SECRET, isConnectionHeader } from '../../common/header-names.js';
import { clearable, text } from '../../infra/fields.js';
import { oauthChangeSchema, oauthSettingsSchema } from '../../oauth/oauth-settings.js';
import { sourceName } from '../../pins/review.js';
import { withoutNamedKeys } from './place-secrets.js';

const MAX_SECRET_LENGTH = 16_384;
const OF_THE_PROTOCOL = /^(accept|content-type|last-event-id|mcp-.*)$/i;

const url = z
  .string()
  .trim()
  .max(4096)
  .refine((value) => URL.canParse(value), 'Expected a URL such as https://mcp.example.com/mcp');

const withoutNul = z
  .string()
  .max(MAX_SECRET_LENGTH)
  .regex(/^[^\0]*$/, 'Must not hold NUL');

/** A server's record as people write it, without its secrets. */
export const settingsSchema = z.strictObject({
  displayName: text(200),
  description: z.string().max(2000).optional(),
  transportType: z.enum(['streamable_http', 'sse', 'stdio']),
  url: url.optional().describe('For streamable_http and sse. A key in its path or query is stored encrypted.'),
  command: text(4096).optional().describe('For stdio. With args, it must equal an entry of TALE_MCP_STDIO_COMMANDS.'),
  args: z.array(withoutNul).max(200).optional(),
  authType: z.enum(['none', 'api_key', 'oauth2']),
  apiKeyHeader: z
    .string()
    .max(100)
    .refine((name) => HEADER_NAME.test(name) && !isConnectionHeader(name) && !OF_THE_PROTOCOL.test(name), {
      error: 'Expected the name of a header that the protocol does not use',
    })
    .optional()
    .describe('The header that carries the key as it is. Default: Authorization, after "Bearer".'),
  oauth2Config: oauthSettingsSchema.optional(),
});

export const serverChangeSchema = settingsSchema.partial().extend({
  displayName: clearable(settingsSchema.shape.displayName).describe('Null or empty for its name.'),
  description: clearable(settingsSchema.shape.description.unwrap()),
  apiKeyHeader: clearable(settingsSchema.shape.apiKeyHeader.unwrap()),
  apiKey: clearable(z.string().trim().max(MAX_SECRET_LENGTH).regex(HEADER_SECRET, 'Expected one line of ASCII text')),
  env: z
    .record(z.string().max(200), withoutNul.nullable())
    .nullish()
    .describe('For stdio. Stored encrypted, and merged into the stored one: null removes a variable, or all of them.'),
  oauth2Config: oauthChangeSchema.optional(),
});

export const newServerSchema = serverChangeSchema.extend({
  name: sourceName,
});

export type ServerSettings = z.infer<typeof settingsSchema>;
export type ServerChange = z.infer<typeof serverChangeSchema>;
export type NewServer = z.infer<typeof newServerSchema>;

/** The record holds `url` and `args` without their secrets. */
export interface StoredSettings extends ServerSettings {
  /** Tells apart places that look the same without them. */
  placeHash?: string;
}

export interface ServerSecrets {
  /** The whole URL, if it holds a key. */
  url?: string;
  /** All the arguments, if one holds a secret. */
  args?: string[];
  apiKey?: string;
  clientSecret?: string;
  env?: Record<string, string>;
}

/** The whole URL counts, since one origin often hosts many owners' servers. A key in its query is not part of it. */
export function isSamePlace(a: StoredSettings, b: StoredSettings): boolean {
  return isDeepStrictEqual(placeOf(a), placeOf(b));
}

export function placeOf({ url: address, command, args, placeHash }: StoredSettings): unknown[] {
  return placeHash ? [placeHash] : [address && withoutNamedKeys(address), command, args];
}

/** Where a server's secrets go. When it changes, they are dropped. */
export function destinationOf({ url: address, command, args = [], oauth2Config }: ServerSettings): unknown[] {
  const origins = [address, oauth2Config?.tokenUrl].map((each) => (each ? new URL(each).origin : null));
  return command === undefined ? origins : [command, args];
}
