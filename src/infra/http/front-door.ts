import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, IncomingMessage, type Server, ServerResponse } from 'node:http';
import type { Express } from 'express';
import { Refusal } from '../../common/refusal.js';
import type { Config } from '../config/config.js';
import { CONTRACT_VERSION } from '../package.js';
import { StartError } from '../start-error.js';
import { observeRequest, PROBES } from '../telemetry/observe-request.js';
import { noSuchRoute, sendRefusal } from './refusal.filter.js';
import { REQUEST_ID_HEADER } from './request-id.js';

// Longer than the idle time of common proxies, so that they close first.
const KEEP_ALIVE_MS = 75_000;
const DRAIN_POLL_MS = 50;
const DRAIN_LIMIT_MS = 8000;

/** Holds the port from the first moment, so that a busy one stops the start before anything is created. */
export class FrontDoor {
  private readonly server: Server;
  private application?: Express;
  private readonly classes = {
    IncomingMessage: class extends IncomingMessage {},
    ServerResponse: class<Request extends IncomingMessage> extends ServerResponse<Request> {},
  };

  constructor(private readonly config: Config) {
    this.server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, ...this.classes }, (request, response) =>
      this.admit(request, response),
    );
  }

  async listen(): Promise<void> {
    const { role, port, env } = this.config;
    // Workers serve only health checks and metrics, and several may share a host.
    if (role === 'worker' && env.PORT === undefined) return;
    try {
      await once(this.server.listen(port, env.HOST), 'listening');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const cause = code === 'EADDRINUSE' ? 'is already in use' : `cannot be opened (${code})`;
      throw new StartError(`Port ${port} on ${env.HOST} ${cause}; set PORT or HOST to another.`);
    }
  }

  openTo(application: Express): void {
    // Express sets the prototype of each request and response, which makes all use of them slow unless it is theirs already.
    const { IncomingMessage: Request, ServerResponse: Response } = this.classes;
    application.request = Object.setPrototypeOf(Request.prototype, application.request) as Express['request'];
    application.response = Object.setPrototypeOf(Response.prototype, application.response) as Express['response'];
    this.application = application;
  }

  /** Lets requests under way finish. */
  async close(): Promise<void> {
    const closeIdle = setInterval(() => this.server.closeIdleConnections(), DRAIN_POLL_MS);
    const closeAll = setTimeout(() => this.server.closeAllConnections(), DRAIN_LIMIT_MS);
    this.application = undefined;
    await new Promise((resolve) => this.server.close(resolve));
    clearInterval(closeIdle);
    clearTimeout(closeAll);
  }

  private admit(request: IncomingMessage, response: ServerResponse): void {
    const requestId = randomUUID();
    observeRequest(request, response, requestId);
    response.setHeader(REQUEST_ID_HEADER, requestId);
    response.setHeader('X-Tale-Api-Version', CONTRACT_VERSION);
    response.setHeader('X-Content-Type-Options', 'nosniff');
    response.setHeader('Cache-Control', 'no-store');
    if (!this.application) {
      const data = { retryAfterMs: 1000 };
      sendRefusal(response, new Refusal('unavailable', 'NOT_READY', 'The server is starting or stopping.', { data }));
    } else if (this.config.role === 'worker' && !PROBES.has(request.url ?? '')) {
      sendRefusal(response, noSuchRoute());
    } else {
      this.application(request, response);
    }
  }
}
