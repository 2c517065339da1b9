import { unescape } from 'node:querystring';
import { isJsonObject } from '../common/json.js';
import { ActionError } from '../connectors/action-error.js';
import { awaitShared } from '../connectors/await-shared.js';
import type { Destination } from '../connectors/live-action.js';
import { Redactor } from '../engine/secrets/redactor.js';
import { presetFor } from '../oauth/presets.js';
import { HTTP_KINDS, isConnectionKind, isHttpKind } from './credential-kinds.js';
import { baseUrlsOf, type Credential } from './credential.entity.js';
import { credentialMissing, describeLack, describeWrongKind } from './find-credential.js';
import { bearerSigner, type Signer, signerOf } from './signers.js';

export interface OpenSecret {
  secret: string;
  /** Pass all that comes back through it, errors too. */
  redactor: Redactor;
}

export interface CredentialSecrets {
  read(): Promise<string | undefined>;
  /** For the kinds that have a grant. `refused` has just been answered with 401. */
  accessToken(refused?: string): Promise<string>;
}

// A server that decodes these before it routes would step out of the base path.
const HIDDEN_CLIMB = /(^|\/|%2f|%5c)(\.|%2e){2}($|;|\/|%2f|%5c)/i;

/** A credential as a step uses it. Its secret is decrypted at first use. */
export class UsableCredential {
  /** What an approval is bound to. */
  readonly destination: Destination;
  private readonly bases: URL[];
  private secret?: OpenSecret;
  private fixedSigner?: Signer;
  private lastToken?: { token: string; signer: Signer };

  constructor(
    readonly record: Credential,
    private readonly secrets: CredentialSecrets,
  ) {
    this.destination = { shown: { credential: record.name, baseUrl: record.baseUrl } };
    this.bases = baseUrlsOf(record).map((url) => new URL(url));
  }

  /** What was entered. An HTTP request takes `signer` instead. */
  async open(): Promise<OpenSecret> {
    if (this.secret) return this.secret;
    const secret = await this.secrets.read();
    if (secret === undefined) throw credentialMissing(`The credential "${this.record.name}" has no secret.`);
    const parts = isConnectionKind(this.record.kind) ? passwordsIn(new URL(secret)) : [];
    return (this.secret = { secret, redactor: new Redactor([secret, ...parts]) });
  }

  covers({ origin, pathname }: URL): boolean {
    return this.bases.some((base) => {
      if (origin !== base.origin) return false;
      const basePath = base.pathname.replace(/\/$/, '');
      return basePath === '' || (`${pathname}/`.startsWith(`${basePath}/`) && !HIDDEN_CLIMB.test(pathname));
    });
  }

  /** Whether a template may go on to spell one of its base URLs after this start. */
  mayCover(start: string): boolean {
    return baseUrlsOf(this.record).some((url) => url.startsWith(start));
  }

  /** Throws ActionError unless it has all that it needs to sign an HTTP request. */
  requireSigner(): void {
    const flaw = isHttpKind(this.record.kind) ? describeLack(this.record) : describeWrongKind(this.record, HTTP_KINDS);
    if (flaw) throw credentialMissing(flaw);
  }

  /** It waits for a token for `timeoutMs` at most. Throws ActionError. */
  async signer(timeoutMs: number): Promise<Signer> {
    if (this.fixedSigner) return this.fixedSigner;
    const { record } = this;
    this.requireSigner();
    if (record.grantId === null) return (this.fixedSigner = signerOf(record, (await this.open()).secret));
    return this.tokenSigner(timeoutMs);
  }

  /** A renewal goes on after the call has given up, since a rotated token must still be stored. */
  private async tokenSigner(timeoutMs: number, refused?: string, signal?: AbortSignal): Promise<Signer> {
    const late = 'Its authorization server did not answer in time.';
    const token = await awaitShared(this.secrets.accessToken(refused), timeoutMs, late, signal).catch(
      (error: unknown) => {
        if (!(error instanceof ActionError)) throw error;
        // Other calls share the error. The status says that a write was not carried out.
        const details = refused === undefined ? error.details : { ...error.details, params: { status: 401 } };
        throw new ActionError(
          error.reason,
          `The credential "${this.record.name}" got no token. ${error.message}`,
          details,
        );
      },
    );
    if (this.lastToken?.token !== token) this.lastToken = { token, signer: bearerSigner(token) };
    const { sign, redactor } = this.lastToken.signer;
    const renew = (ended: AbortSignal): Promise<Signer> => this.tokenSigner(timeoutMs, token, ended);
    return { sign, redactor, renewal: { renew, refusalIn: (body) => this.refusalIn(body) } };
  }

  private refusalIn(body: unknown): string | undefined {
    if (!isJsonObject(body) || body.ok !== false) return undefined;
    const { preset, authorizationUrl } = this.record.settings.oauth2Config ?? {};
    return presetFor(preset, authorizationUrl)?.deadTokenErrors?.find((error) => error === body.error);
  }
}

function passwordsIn({ password, searchParams }: URL): string[] {
  return [password, unescape(password), ...searchParams.getAll('password')];
}
