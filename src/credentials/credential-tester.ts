import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AuditService } from '../audit/audit.service.js';
import type { Actor } from '../auth/actor.js';
import { isJsonObject } from '../common/json.js';
import { parseJsonOrNothing } from '../common/parse-json.js';
import { ActionError, NoRoom } from '../connectors/action-error.js';
import { Redactor } from '../engine/secrets/redactor.js';
import { Database } from '../infra/database/database.js';
import { text } from '../infra/fields.js';
import { invalidField } from '../infra/input-issues.js';
import type { OpenResponse } from '../infra/outbound/exchange.js';
import { OutboundError } from '../infra/outbound/outbound-error.js';
import { Outbound } from '../infra/outbound/outbound.js';
import { readBody } from '../infra/outbound/response-body.js';
import { GrantStore } from '../oauth/grant-store.js';
import { CredentialGrants, grantKeyOf } from './credential-grants.js';
import { CredentialHooks } from './credential-hooks.js';
import { type ConnectionKind, isConnectionKind } from './credential-kinds.js';
import { CredentialPaces } from './credential-paces.js';
import { CredentialsService } from './credentials.service.js';
import { exchangeSigned, signRequest } from './signed-request.js';
import type { UsableCredential } from './usable-credential.js';

const TIMEOUT_MS = 15_000;
const MAX_ANSWER_BYTES = 256 * 1024;
const QUOTED_LENGTH = 300;
const GIVE_A_PATH = ' To be sure of the secret, test a path that needs it.';

export const testRequestSchema = z
  .strictObject({
    path: text(2048)
      .startsWith('/', 'Expected a path that starts with /')
      .optional()
      .describe('For the kinds that sign HTTP requests: what to GET below baseUrl. Default: baseUrl itself.'),
  })
  .default({});

export const credentialTestSchema = z.object({
  success: z.boolean(),
  verified: z
    .boolean()
    .describe('The other side took the secret. Without this, a success only means that nothing failed.'),
  message: z.string().optional().describe('What was tried, on success.'),
  error: z.string().optional(),
});

export type TestRequest = z.infer<typeof testRequestSchema>;
export type CredentialTest = z.infer<typeof credentialTestSchema>;

const passed = (verified: boolean, message: string): CredentialTest => ({ success: true, verified, message });
const failed = (error: string): CredentialTest => ({ success: false, verified: false, error });

/** Tries a credential without changing anything on the other side. */
@Injectable()
export class CredentialTester {
  constructor(
    private readonly db: Database,
    private readonly credentials: CredentialsService,
    private readonly grants: CredentialGrants,
    private readonly grantStore: GrantStore,
    private readonly hooks: CredentialHooks,
    private readonly paces: CredentialPaces,
    private readonly outbound: Outbound,
    private readonly audit: AuditService,
  ) {}

  async test(actor: Actor, name: string, { path = '' }: TestRequest): Promise<CredentialTest> {
    const credential = this.grants.usable(await this.credentials.require(actor, name));
    const result = await this.attempt(credential, path, AbortSignal.timeout(TIMEOUT_MS)).catch((error: unknown) => {
      if (error instanceof NoRoom) return failed('Its calls for this minute are used up. Try again later.');
      if (error instanceof OutboundError) return failed(error.message);
      if (error instanceof ActionError) return failed([error.message, error.details.hint].join(' ').trim());
      throw error;
    });
    await this.db.transaction((tx) =>
      this.audit.record(tx, actor, 'credential.tested', name, { success: result.success }),
    );
    return result;
  }

  private async attempt(credential: UsableCredential, path: string, signal: AbortSignal): Promise<CredentialTest> {
    const { record } = credential;
    if (record.kind === 'signing-secret') {
      await credential.open();
      return passed(false, "It is stored. Only its sender's next delivery shows whether it is the right one.");
    }
    await this.paces.takeTurn(record, 'test');
    if (isConnectionKind(record.kind)) return this.signIn(credential, record.kind, signal);
    return record.kind === 'secret-url' ? this.reachHost(credential, signal) : this.read(credential, path, signal);
  }

  private async signIn(
    credential: UsableCredential,
    kind: ConnectionKind,
    signal: AbortSignal,
  ): Promise<CredentialTest> {
    const { baseUrl } = credential.record;
    const { secret, redactor } = await credential.open();
    try {
      await this.hooks.connections[kind]!.test(secret, signal);
      return passed(true, `It signed in at ${baseUrl}.`);
    } catch (error) {
      if (signal.aborted) return failed(`${baseUrl} did not answer within ${TIMEOUT_MS / 1000} seconds.`);
      if (error instanceof ActionError) error.message = redactor.text(error.message);
      throw error;
    }
  }

  /** Even a GET sets off some webhooks. */
  private async reachHost(credential: UsableCredential, signal: AbortSignal): Promise<CredentialTest> {
    await credential.open();
    const url = new URL('/', credential.record.baseUrl);
    const finalStatuses = [301, 302, 303, 307, 308];
    (await this.outbound.open({ url, method: 'HEAD', headers: {}, finalStatuses, signal })).body.destroy();
    return passed(false, `${url.host} answers. The address itself was not called, as that could set something off.`);
  }

  private async read(credential: UsableCredential, path: string, signal: AbortSignal): Promise<CredentialTest> {
    const { record } = credential;
    const url = new URL(record.baseUrl + path);
    if (!credential.covers(url)) {
      throw invalidField('path', 'Must stay below baseUrl');
    }
    const asked = `GET ${url.origin}${url.pathname}`;
    const request = { url, method: 'GET', headers: {}, timeoutMs: TIMEOUT_MS };
    const signed = await signRequest(credential, request, new Redactor([]));
    const answer = await exchangeSigned(this.outbound, signed, signal, readAnswer).catch((error: unknown) => {
      if (error instanceof OutboundError) error.message = signed.redactor.text(error.message);
      throw error;
    });
    const { status, said, body: json } = answer;
    // Slack refuses with the status 200.
    if (status < 300 && !(isJsonObject(json) && json.ok === false && json.error !== 'unknown_method')) {
      if (record.grantId) await this.grantStore.clearRefusal(this.db, grantKeyOf(record));
      return passed(path !== '', `${asked} answered ${status}.${path ? '' : GIVE_A_PATH}`);
    }
    if (!path && [400, 404, 405].includes(status)) return passed(false, `${asked} answered ${status}.${GIVE_A_PATH}`);
    const quoted = signed.redactor.text(said).replaceAll(/\s+/g, ' ').slice(0, QUOTED_LENGTH).toWellFormed();
    return failed(`${asked} answered ${status}${quoted ? `: ${quoted}` : '.'}`);
  }
}

/** The status is enough where the body is too large or breaks off. */
async function readAnswer(response: OpenResponse): Promise<{ status: number; said: string; body: unknown }> {
  const said = await readBody(response, MAX_ANSWER_BYTES).then(String, () => '');
  response.body.destroy();
  return { status: response.status, said, body: parseJsonOrNothing(said) };
}
