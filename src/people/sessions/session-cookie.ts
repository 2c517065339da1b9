import { type ExecutionContext, Injectable } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { parseCookie } from 'cookie';
import type { CookieOptions, Request, Response } from 'express';
import { requestOf } from '../../auth/guards/access.js';
import type { SessionIdentities } from '../../auth/guards/authentication.guard.js';
import type { Identity } from '../../auth/identity.js';
import { Refusal } from '../../common/refusal.js';
import { MINUTE_MS } from '../../common/time.js';
import { Config } from '../../infra/config/config.js';
import { type SessionView, toSessionView } from './session-view.js';
import { DuringSteps, type Session, type SessionRequest, type Step, stepRequired } from './session.js';
import { SESSION_LIFE_MS, SessionsService } from './sessions.service.js';

const PENDING_LIFE_MS = 15 * MINUTE_MS;

/** Carries sessions over HTTP, and keeps other sites from using them. */
@Injectable()
export class SessionCookie implements SessionIdentities {
  private readonly name: string;
  private readonly options: CookieOptions;

  constructor(
    private readonly sessions: SessionsService,
    private readonly config: Config,
    private readonly reflector: Reflector,
  ) {
    const secure = config.publicUrl.startsWith('https:');
    // The prefix keeps a sibling subdomain from planting the cookie.
    this.name = secure ? '__Host-tale_session' : 'tale_session';
    // Lax rather than Strict, so that a person who follows a link or an OAuth redirect arrives signed in.
    this.options = { httpOnly: true, sameSite: 'lax', secure, path: '/' };
  }

  async set(response: Response, token: string): Promise<SessionView> {
    const view = toSessionView(await this.sessions.resume(token));
    response.cookie(this.name, token, { ...this.options, maxAge: SESSION_LIFE_MS });
    return view;
  }

  clear(response: Response): void {
    response.clearCookie(this.name, this.options);
  }

  /** What a browser keeps while its person is at an identity provider. */
  setPending(response: Response, pending: URLSearchParams): void {
    response.cookie(`${this.name}_pending`, pending.toString(), { ...this.options, maxAge: PENDING_LIFE_MS });
  }

  takePending(request: Request, response: Response): URLSearchParams {
    const name = `${this.name}_pending`;
    response.clearCookie(name, this.options);
    return new URLSearchParams(parseCookie(request.headers.cookie ?? '')[name]);
  }

  async read(request: Request): Promise<Session | undefined> {
    const token = parseCookie(request.headers.cookie ?? '')[this.name];
    if (!token) return undefined;
    this.requireOwnOrigin(request);
    return this.sessions.resume(token);
  }

  /** Browsers name the origin of every request that can change something; other clients send none. */
  requireOwnOrigin({ headers: { origin } }: Request, ownOrigins = this.config.ownOrigins): void {
    if (origin === undefined || ownOrigins.includes(origin)) return;
    throw new Refusal('forbidden', 'ORIGIN_FORBIDDEN', 'Requests from this origin are not accepted.', {
      hint: `Open ${this.config.publicUrl}, or have the operator set TALE_URL to the address that people use.`,
    });
  }

  async identify(context: ExecutionContext): Promise<Identity | undefined> {
    const request: SessionRequest = requestOf(context);
    const session = (request.session = await this.read(request));
    const openDuring = this.reflector.get<readonly Step[] | undefined>(DuringSteps, context.getHandler());
    if (session?.nextStep && !openDuring?.includes(session.nextStep)) throw stepRequired(session.nextStep);
    return session?.identity;
  }
}
