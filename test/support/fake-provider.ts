import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { Client } from './client.ts';
import { type Incoming, LoopbackServer } from './loopback-server.ts';
import { applySettings } from './settings.ts';
import { anthropic } from './vendors/anthropic.ts';
import { compatible, deepseek, google, local, mistral, openrouter } from './vendors/completion-vendors.ts';
import { openai } from './vendors/openai.ts';
import type { Asked, Fault, Reply, Vendor } from './vendors/vendor.ts';

export type { Reply };

export const VENDORS = { openai, anthropic, google, mistral, deepseek, openrouter, local };
export type VendorName = keyof typeof VENDORS;

/** The vendor's current chat model, as a node names it. */
export const modelOf = (vendor: VendorName) => VENDORS[vendor].modelIds[0].replace(/^models\//, '');

export interface Received extends Asked {
  format: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: any;
  /** Whether the caller hung up before the answer. */
  abandoned: boolean;
}

/** A function may wait, to hold its call open. */
export type Script = Reply | string | ((request: Received) => Reply | string | Promise<Reply | string>);

export const echo: Script = ({ prompt }) => `Echo: ${prompt}`;

/** Texts that share words get vectors that are close. */
export function wordVector(text: string, dimensions: number) {
  const vector = Array.from({ length: dimensions }, () => 0);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['']) {
    vector[createHash('md5').update(word).digest().readUInt32BE() % dimensions] += 1;
  }
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}

/** Of an embedding model that is not told a size. */
const OWN_DIMENSIONS = 1024;

function moderation(scores: Record<string, number>) {
  const categories = Object.fromEntries(Object.entries(scores).map(([name, score]) => [name, score >= 0.5]));
  const flagged = Object.values(categories).includes(true);
  return { id: 'modr_1', model: 'moderation', results: [{ flagged, categories, category_scores: scores }] };
}

/** Model servers on loopback: each vendor's below `/<vendor>/v1`, and one for both formats at `/v1`. */
export class FakeProvider extends LoopbackServer {
  /** Every request, in order. */
  readonly requests: Received[] = [];
  /** What the vendors' rules turned down. */
  readonly refusals: string[] = [];
  /** An object is listed as it is. */
  models: (string | object)[] = ['fake-model', 'fake-embedding'];
  /** If set, any other key gets 401. */
  key?: string;
  /** Answers chat calls once the script has run out. */
  fallback: Script = echo;
  embedding: (text: string, dimensions: number, model: string) => number[] = wordVector;
  /** Runs before each embeddings call. It may wait, or give a reply with an error. */
  onEmbed?: (request: Received) => Reply | void | Promise<Reply | void>;
  /** Gives the moderation categories of a text. */
  moderate: (text: string) => Record<string, number> = () => ({});
  private readonly queue: Script[] = [];

  get url() {
    return `http://${this.host}`;
  }

  get chats() {
    return this.requests.filter(({ path }) => /\/(completions|messages|responses)$/.test(path));
  }

  /** The replies to the next chat calls, in order. */
  script(...replies: Script[]) {
    this.queue.push(...replies);
  }

  /** Forgets the requests and the rest of the script. */
  reset() {
    this.requests.length = 0;
    this.refusals.length = 0;
    this.queue.length = 0;
  }

  /** The settings change that makes it a provider that takes no key. */
  change({ vendor, name = vendor ? `fake-${vendor}` : 'fake', ...rest }: Record<string, any> = {}) {
    const baseUrl = vendor ? `${this.url}/${vendor}/v1` : `${this.url}/v1`;
    const config = { name, displayName: name, ...(VENDORS[vendor] ?? compatible).config, baseUrl, ...rest };
    return { kind: 'provider', op: 'set', config };
  }

  /** Makes it a provider of the client's organization. The server must allow `host`. */
  async install(client: Client, config: Record<string, any> = {}) {
    await applySettings(client, this.change(config));
  }

  protected async answer({ path, headers, body: text }: Incoming, response: ServerResponse) {
    const body = text ? JSON.parse(text) : {};
    const [, name, route] = /^(?:\/(\w+))?\/v1(\/.*)$/.exec(path) ?? [];
    const vendor: Vendor = VENDORS[name] ?? (headers['anthropic-version'] ? anthropic : compatible);
    const format = vendor.config.apiFormat;
    const request: Received = { format, path, headers, body, ...vendor.read(body), abandoned: false };
    this.requests.push(request);
    response.on('close', () => (request.abandoned = !response.writableEnded));
    const send = (json: object, status = 200, extra = {}) =>
      void response.writeHead(status, { 'content-type': 'application/json', ...extra }).end(JSON.stringify(json));
    const fail = (error: Reply['error']) => send(error.body ?? vendor.error(error), error.status, error.headers);
    const refuse = (fault: Exclude<Fault, false>) => {
      const error = typeof fault === 'string' ? { status: 400, message: fault } : fault;
      this.refusals.push(error.message);
      fail(error);
    };

    const key = vendor.keyIn(headers);
    if (this.key && key !== this.key)
      return fail(vendor.badKey ?? { status: 401, message: `Incorrect API key provided: ${key}` });
    if (route === '/models') return send(vendor.models(name ? vendor.modelIds : this.models));
    if (route === '/moderations') return send(moderation(this.moderate(body.input)));
    if (route === '/embeddings') {
      const fault = vendor.embeddingFaultIn?.(body);
      if (fault) return refuse(fault);
      const reply = await this.onEmbed?.(request);
      if (reply && reply.error) return fail(reply.error);
      const vectors = body.input.map((text: string) =>
        this.embedding(text, body.dimensions ?? OWN_DIMENSIONS, body.model),
      );
      return send(vendor.embeddings(body, vectors));
    }
    if (route !== vendor.chatPath) return fail({ status: 404, message: 'Not found' });
    const fault = vendor.faultIn(body);
    if (fault) return refuse(fault);

    const script = this.queue.shift() ?? this.fallback;
    const given = typeof script === 'function' ? await script(request) : script;
    const reply: Reply = { usage: { input: 10, output: 5 }, ...(typeof given === 'string' ? { text: given } : given) };
    const number = this.requests.indexOf(request, -100);
    reply.toolCalls = reply.toolCalls?.map((call, index) => ({
      id: `c${String(number * 100 + index).padStart(8, '0')}`,
      input: {},
      ...call,
    }));
    if (reply.error) return fail(reply.error);
    if (reply.raw !== undefined)
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(reply.raw);
    if (!body.stream) return send(vendor.answer(body, reply));

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const events = vendor.stream(body, reply);
    if (!reply.breakOff) return void response.end(events.join(''));
    const begun = events
      .slice(0, events.findIndex((each) => each.includes(`"${reply.text.slice(0, 4)}"`)) + 1)
      .join('');
    if (reply.breakOff === 'close') response.write(begun, () => response.destroy());
    else response.end(begun + (reply.breakOff === 'error' ? vendor.streamError : ''));
  }
}
