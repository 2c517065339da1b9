import type { IncomingHttpHeaders } from 'node:http';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { LIMITS } from '../../common/limits.js';
import { merged } from '../../common/merged.js';
import { Refusal } from '../../common/refusal.js';
import { Config } from '../config/config.js';
import { PACKAGE_VERSION } from '../package.js';
import { AddressRules } from './address-rules.js';
import { AnswerRoom } from './answer-room.js';
import type { Connections } from './connections.js';
import { exchange, type Hop, type OpenResponse, type Patience } from './exchange.js';
import { hopOf, toFetchResponse } from './fetch-shapes.js';
import { OutboundError, refused } from './outbound-error.js';
import { RedirectCookies } from './redirect-cookies.js';
import { badRedirect, isRead, isRedirect, nextHop } from './redirects.js';
import { bodyChunks, readBody } from './response-body.js';

export interface OutboundRequest extends Hop {
  signal?: AbortSignal | null;
  /** For the whole request: connecting, redirects and the last byte. */
  timeoutMs?: number;
  /** Statuses that are an answer even though they redirect. */
  finalStatuses?: readonly number[];
  /** A further rule for where redirects may lead. Answers why not. */
  refuseRedirect?: (target: URL) => string | undefined;
}

export interface OutboundResponse {
  /** After redirects. */
  url: URL;
  /** GET where a write was answered with the place of its result. */
  method: string;
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface FetchLimits {
  maxBytes?: number;
  timeoutMs?: number;
}

const MAX_REDIRECTS = 5;
const DEFAULT_HEADERS = { 'user-agent': `tale-mcp/${PACKAGE_VERSION}`, accept: '*/*' };

/** The only way out for a URL that a user or another server supplied. Every failure is an OutboundError. */
@Injectable()
export class Outbound implements OnApplicationShutdown {
  private readonly rules: AddressRules;
  private readonly room = new AnswerRoom();
  private loading?: Promise<{ Connections: typeof Connections }>;
  private connections?: Connections;

  constructor(private readonly config: Config) {
    this.rules = new AddressRules(config.env.TALE_ALLOW_PRIVATE_HOSTS);
  }

  /** Refuses early what would be refused at connect time, as far as the URL alone tells. */
  check(url: URL): void {
    const why = this.rules.refuseUrl(url);
    if (why) throw refused(why);
  }

  /** For a URL that is about to be stored. */
  requireAllowed(field: string, url: string): void {
    const why = this.rules.refuseUrl(new URL(url));
    if (why) throw new Refusal('invalid', 'URL_REFUSED', `${field}: ${why}.`, { data: { field } });
  }

  async request(request: OutboundRequest & { timeoutMs: number }, maxBytes: number): Promise<OutboundResponse> {
    const response = await this.open(request);
    const { url, method, status, headers, body } = response;
    const bytes = await readBody(response, maxBytes);
    body.release();
    return { url, method, status, headers, body: bytes };
  }

  /** For SDKs. They send credentials of their own, so a redirect never leaves the origin. */
  fetcher({ maxBytes = LIMITS.valueBytes, timeoutMs }: FetchLimits = {}): typeof fetch {
    return async (input, init = {}) => {
      const signal = init.signal ?? (input instanceof Request ? input.signal : undefined);
      const response = await this.openWithinOrigin({ ...(await hopOf(input, init)), signal, timeoutMs });
      return toFetchResponse(response, bodyChunks(response, maxBytes));
    };
  }

  openWithinOrigin(request: OutboundRequest): Promise<OpenResponse> {
    const refuseRedirect = ({ origin }: URL): string | undefined =>
      origin === request.url.origin ? undefined : `it leads to another origin, ${origin}`;
    return this.open({ ...request, refuseRedirect });
  }

  async onApplicationShutdown(): Promise<void> {
    await this.connections?.destroy();
  }

  /** For an answer that is read as it comes. */
  async open(request: OutboundRequest): Promise<OpenResponse> {
    this.check(request.url);
    const patience: Patience = { signal: request.signal, timeoutMs: request.timeoutMs, startedAt: Date.now() };
    const { url, method, headers, body } = request;
    let hop: Hop = { url, method, headers: merged(DEFAULT_HEADERS, headers), body };
    let response = await this.send(hop, patience);
    let cookies: RedirectCookies | undefined;
    try {
      for (let count = 1; isRedirect(response) && !request.finalStatuses?.includes(response.status); count++) {
        response.body.destroy();
        if (count > MAX_REDIRECTS) throw badRedirect(hop.url, `there were more than ${MAX_REDIRECTS}`);
        const next = nextHop(hop, response);
        const why = this.rules.refuseUrl(next.url) ?? request.refuseRedirect?.(next.url);
        if (why) throw badRedirect(hop.url, why);
        (cookies ??= new RedirectCookies()).take(response);
        response = await this.send(cookies.addTo((hop = next)), patience);
      }
      return response;
    } catch (error) {
      // The first request was answered, unless it was itself sent again and that got no answer.
      if (error instanceof OutboundError && (isRead(hop) || error.progress === 'unsent')) error.progress = 'answered';
      throw error;
    }
  }

  private async send(hop: Hop, patience: Patience): Promise<OpenResponse> {
    const connections = this.connections ?? (await this.loadConnections());
    try {
      return await exchange(connections, this.room, hop, patience);
    } catch (error) {
      // A kept connection can close just as it is used. Only a read may be tried again.
      const { failure, progress } = error as OutboundError;
      if (isRead(hop) && failure === 'unreachable' && progress === 'sent')
        return exchange(connections, this.room, hop, patience);
      throw error;
    }
  }

  /** undici takes long to load, so a start does not wait for it. */
  private async loadConnections(): Promise<Connections> {
    const { Connections } = await (this.loading ??= import('./connections.js'));
    return (this.connections ??= new Connections(this.rules, this.config.env));
  }
}
