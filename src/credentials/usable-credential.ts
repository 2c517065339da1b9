import { Redactor } from '../infra/secrets/redactor.js';
import type { Credential } from './credential.entity.js';

export interface CredentialHeader {
  /** In lower case. */
  name: string;
  value: string;
  redactor: Redactor;
}

// A server that decodes these before it routes would step out of the base path.
const HIDDEN_CLIMB = /(^|\/|%2f|%5c)(\.|%2e){2}($|;|\/|%2f|%5c)/i;

/** A credential as a step uses it. Its secret is decrypted at first use. */
export class UsableCredential {
  private readonly base: URL;
  private opened?: CredentialHeader;

  constructor(
    readonly record: Credential,
    private readonly readSecret: () => Promise<string | undefined>,
  ) {
    this.base = new URL(record.baseUrl);
  }

  covers({ origin, pathname }: URL): boolean {
    const basePath = this.base.pathname.replace(/\/$/, '');
    if (origin !== this.base.origin) return false;
    return basePath === '' || (`${pathname}/`.startsWith(`${basePath}/`) && !HIDDEN_CLIMB.test(pathname));
  }

  /** Undefined while it has no secret. */
  async header(): Promise<CredentialHeader | undefined> {
    if (this.opened) return this.opened;
    const secret = await this.readSecret();
    return (this.opened = secret === undefined ? undefined : headerOf(this.record, secret));
  }
}

function headerOf({ kind, apiKeyHeader }: Credential, secret: string): CredentialHeader {
  const name = apiKeyHeader?.toLowerCase() ?? 'authorization';
  if (kind !== 'basic') {
    return { name, value: kind === 'bearer' ? `Bearer ${secret}` : secret, redactor: new Redactor([secret]) };
  }
  const encoded = Buffer.from(secret).toString('base64');
  const [username = '', password = ''] = secret.split(/:(.*)/s);
  // Many APIs take their key as the user name, with an empty or a token password.
  const secretPart = password.length > 1 && password !== 'api_token' ? password : username;
  return { name, value: `Basic ${encoded}`, redactor: new Redactor([encoded, secret, secretPart]) };
}
