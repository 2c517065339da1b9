import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import { isJsonObject, type Json } from '../../common/json.js';
import { checkInput, invalidInput } from '../../infra/input-issues.js';
import { type NewServer, newServerSchema } from '../../mcp-servers/registry/server-settings.js';
import { badArgument } from '../offline/files.js';

export interface ConfigEntry {
  label: string;
  /** Throws a Refusal that says why the entry cannot be registered. */
  read: () => NewServer;
}

const VARIABLE = /\$\{(?:env:)?([^}:]+)(?::-([^}]*))?\}/g;
const OUR_OWN_VARIABLE =
  /^(TALE_((NEW_)?ENCRYPTION_KEY|METRICS_TOKEN|INIT_.*|PROVIDER_KEY_.*)|(DATABASE|REDIS|SMTP)_URL|OTEL_.*_HEADERS)$/;
const TRANSPORTS = new Map([
  ['stdio', 'stdio'],
  ['sse', 'sse'],
  ['http', 'streamable_http'],
  ['streamablehttp', 'streamable_http'],
]);

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const entrySchema = z.object({
  type: z.string().optional(),
  description: z.string().optional(),
  disabled: z.boolean().optional(),
  command: z.string().optional(),
  args: z.array(scalar).optional(),
  env: z.record(z.string(), scalar).optional(),
  url: z.string().optional(),
  headers: z.record(z.string(), scalar).optional(),
  oauth: z.object({ clientId: z.string().optional(), scopes: z.string().optional() }).optional(),
  auth: z
    .object({ CLIENT_ID: z.string(), CLIENT_SECRET: z.string().optional(), scopes: z.array(z.string()).optional() })
    .optional(),
  cwd: z.undefined('Not supported; use absolute paths').optional(),
  envFile: z.undefined('Not supported; put its values in env').optional(),
  headersHelper: z.undefined('Not supported; put the key in headers').optional(),
});

type Entry = z.infer<typeof entrySchema>;

/** The servers of a file as Claude Code, Claude Desktop and Cursor write it. Editors allow comments in these files. */
export function readClientConfig(path: string, text: string, environment: NodeJS.ProcessEnv): ConfigEntry[] {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length;
    throw badArgument(`${path}:${line}: this is not valid JSON (${printParseErrorCode(errors[0].error)}).`);
  }
  const root = (tree && getNodeValue(tree)) as Json;
  // Claude Code keeps a project's own servers under `projects`.
  const projects = isJsonObject(root) && isJsonObject(root.projects) ? Object.values(root.projects) : [];
  const lists = [root, ...projects].map((scope) => isJsonObject(scope) && scope.mcpServers).filter(isJsonObject);
  if (lists.length === 0) throw badArgument(`${path} has no "mcpServers" object.`);
  return lists.flatMap(Object.entries<Json>).map(([label, entry]) => ({
    label,
    read: () => checked(newServerSchema, toServer(label, checked(entrySchema, expand(entry, environment)))),
  }));
}

function checked<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = checkInput(schema, value);
  if (result.issues) throw invalidInput('INVALID_ARGUMENTS', result.issues);
  return result.data;
}

function expand(entry: Json, environment: NodeJS.ProcessEnv): unknown {
  const lookUp = (_match: string, name: string, fallback?: string): string => {
    if (OUR_OWN_VARIABLE.test(name)) throw badArgument(`It asks for ${name}, which is never passed on.`);
    const value = (Object.hasOwn(environment, name) && environment[name]) || fallback;
    if (value === undefined) throw badArgument(`It needs the variable ${name}, which is not set.`);
    return value;
  };
  return JSON.parse(JSON.stringify(entry), (_key, value: unknown) =>
    typeof value === 'string' ? value.replaceAll(VARIABLE, lookUp) : (value ?? undefined),
  );
}

function toServer(label: string, entry: Entry): object {
  const { description, command, args, env, url } = entry;
  if (entry.disabled) throw badArgument('It is disabled in the file.');
  if (!command && !url) throw badArgument('It has neither a command nor a url.');
  const implied = command ? 'stdio' : URL.parse(url ?? '')?.pathname.match(/\/sse\/?$/) ? 'sse' : 'http';
  const transportType = TRANSPORTS.get((entry.type ?? implied).toLowerCase().replaceAll(/[-_]/g, ''));
  if (!transportType) throw badArgument(`Its type "${entry.type}" is none of http, sse and stdio.`);
  const name = label
    .normalize('NFKD')
    .toLowerCase()
    .replaceAll(/\p{M}/gu, '')
    .match(/[a-z\d]+/g)
    ?.join('-');
  const reach = transportType === 'stdio' ? { command, args, env } : { url, ...authenticationOf(entry) };
  return { name, displayName: label, description, transportType, ...reach };
}

function authenticationOf({ headers = {}, oauth, auth }: Entry): object {
  const [header, another] = Object.entries(headers).filter(([name]) => !/^(accept|content-type)$/i.test(name));
  if (another || (header && (oauth ?? auth))) {
    throw badArgument('It sends several headers, and only one, with its key, is supported.');
  }
  if (header) {
    const [name, value] = header;
    const token = name.toLowerCase() === 'authorization' && /^Bearer +(.+)/i.exec(value)?.[1];
    return token ? { apiKey: token } : { apiKey: value, apiKeyHeader: name };
  }
  if (auth)
    return { oauth2Config: { clientId: auth.CLIENT_ID, clientSecret: auth.CLIENT_SECRET, scopes: auth.scopes } };
  return oauth ? { oauth2Config: { clientId: oauth.clientId, scopes: oauth.scopes?.split(' ') } } : {};
}
