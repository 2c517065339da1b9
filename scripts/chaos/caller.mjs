import { setTimeout as sleep } from 'node:timers/promises';
import { MCP_PATH } from '../support/tale-server.mjs';

const RETRY_MS = 250;
const OUTAGE_CODES = ['DATABASE_UNAVAILABLE', 'NOT_READY'];

/** A well-behaved client: it repeats a call that was refused for an outage. Any other refusal is a finding. */
export class Caller {
  refusals = 0;
  unclear = [];

  constructor(api) {
    this.api = api;
  }

  async signIn() {
    const response = await this.send('/api/auth/sign-in', this.api.owner, {});
    this.cookie = response.headers.getSetCookie()[0].split(';')[0];
  }

  tool(name, args) {
    return this.persist(name, async () => {
      const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } };
      const reply = await (await this.send(MCP_PATH, message, { authorization: `Bearer ${this.api.key}` })).json();
      if (!reply.result) return { body: reply.error?.data ?? reply };
      return { ok: !reply.result.isError, body: JSON.parse(reply.result.content[0].text) };
    });
  }

  /** As the signed-in owner. A conflict is an answer: the first try of a decision may have been stored. */
  rest(path, body) {
    return this.persist(path, async () => {
      const response = await this.send(path, body, { cookie: this.cookie });
      return { ok: response.ok || response.status === 409, body: await response.json() };
    });
  }

  async persist(label, attempt) {
    for (;;) {
      const { ok, body } = await attempt();
      if (ok) return body;
      if (body.code === 'INTERNAL_ERROR') this.unclear.push(`${label}: ${JSON.stringify(body)}`);
      else if (!OUTAGE_CODES.includes(body.code)) throw new Error(`${label} was refused: ${JSON.stringify(body)}`);
      this.refusals++;
      await sleep(RETRY_MS);
    }
  }

  send(path, body, headers) {
    const request = { headers: { 'content-type': 'application/json', ...headers } };
    return fetch(this.api.url + path, body ? { ...request, method: 'POST', body: JSON.stringify(body) } : request);
  }
}
