import type { IncomingHttpHeaders } from 'node:http';
import { readTool, Upstream, writeTool } from '../mcp-servers/upstream.ts';
import { FakeProvider, type Received, type Reply } from '../support/fake-provider.ts';
import { Installation } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { Receiver } from '../support/receiver.ts';

const PORTS = { shop: 4701, crm: 4702, model: 4703 };
const REDIRECT = new URL('programs/redirect-ports.mjs', import.meta.url).href;

/** The addresses that fixtures store. */
export const SHOP = `http://127.0.0.1:${PORTS.shop}`;
export const CRM = `http://127.0.0.1:${PORTS.crm}/crm`;
export const MODEL = `http://127.0.0.1:${PORTS.model}/v1`;

export const SECRETS = { shop: 'the-token-of-the-shop', crm: 'the-key-of-the-crm' };
const ENCRYPTION_KEY = Buffer.alloc(32, 'fixture').toString('base64');

/** For a prompt with "case <name>", notes it and, unless it is `plain` or `slow`, refunds it in the same turn. */
export function agentReply({ body, tools, toolResults }: Received): Reply {
  const asked = JSON.stringify(body.messages.filter(({ role }) => role === 'user').at(-1));
  const name = /case ([a-z]+)/.exec(asked)?.[1];
  if (!name || !tools.includes('mcp_crm_note')) return { text: 'A plain answer.' };
  if (toolResults.length > 0) return { text: `Settled ${name} with ${toolResults.join(' and ')}` };
  const names = ['plain', 'slow'].includes(name) ? ['note'] : ['note', 'refund'];
  return { toolCalls: names.map((tool) => ({ id: `call_${tool}`, name: `mcp_crm_${tool}`, input: { about: name } })) };
}

/** The third parties of a fixture: a shop's API, an MCP server and a model. */
export class Outside {
  readonly crm: Upstream;

  private constructor(
    readonly shop: Receiver,
    private readonly web: Loopback,
    readonly model: FakeProvider,
  ) {
    this.crm = new Upstream(web, '/crm', [readTool('find'), writeTool('note'), writeTool('refund')]);
    this.crm.refuse = ({ headers }) => (carries(headers, SECRETS.crm) ? undefined : 401);
    shop.on('/private', (_, response) => ({ isKnown: carries(response.req.headers, SECRETS.shop) }));
    model.fallback = agentReply;
  }

  static async start() {
    return new Outside(await Receiver.start(), await Loopback.start(), await FakeProvider.start());
  }

  /** Empty storage, whose servers reach these third parties at the stored addresses. */
  installation(options?: { embedded: boolean }) {
    const hosts = { shop: this.shop.host, crm: this.web.host, model: this.model.host };
    const ports = Object.entries(PORTS).map(([name, port]) => [port, Number(hosts[name].split(':')[1])]);
    const env = {
      TALE_ENCRYPTION_KEY: ENCRYPTION_KEY,
      TALE_ALLOW_PRIVATE_HOSTS: ports.map(([port]) => `127.0.0.1:${port}`).join(),
      TALE_TEST_PORTS: JSON.stringify(Object.fromEntries(ports)),
      NODE_OPTIONS: `--import "${REDIRECT}"`,
    };
    return Installation.create(env, options);
  }

  /** All that has arrived, in an order that does not depend on which run was first. */
  calls(): Call[] {
    return [
      ...this.shop.received.map(({ path, body, key }) => ({ to: path, body: JSON.stringify(body ?? null), key })),
      ...this.crm
        .received('tools/call')
        .map(({ params }) => ({ to: `crm.${params.name}`, body: JSON.stringify(params.arguments) })),
      ...this.model.chats.map((chat) => ({ to: 'model', body: JSON.stringify(agentReply(chat)) })),
    ].sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : Number(nameOf(a) > nameOf(b))));
  }

  close() {
    this.shop.close();
    this.web.close();
    this.model.close();
  }
}

export interface Call {
  to: string;
  body: string;
  /** Its Idempotency-Key. */
  key?: string;
}

export const nameOf = ({ to, body }: Call) => `${to} ${body}`;

const carries = (headers: IncomingHttpHeaders, token: string) => headers.authorization === `Bearer ${token}`;
