import type { AuthorizationServerMetadata } from '@modelcontextprotocol/client';
import { ActionError } from '../connectors/action-error.js';
import type { HolderKind } from './consent-page.js';

/** The authorization server that guards an API or an MCP server, and what to ask it for. */
export interface Issuer {
  url: string;
  metadata?: Partial<AuthorizationServerMetadata>;
  /** The RFC 8707 indicator. */
  resource?: string;
  scope?: string;
}

export interface ClientIdentity {
  client_id: string;
  client_secret?: string;
  token_endpoint_auth_method?: string;
}

export interface Tokens {
  access: string;
  refresh?: string;
  renewAt?: number;
  expiresAt?: number;
}

/** Stored encrypted. It keeps its issuer, so an MCP server cannot later point our secrets at another one. */
export interface Grant {
  issuer: Issuer;
  /** A client that no person entered. */
  registration?: ClientIdentity;
  tokens?: Tokens;
}

/** Asks an issuer for tokens, and stores nothing. */
export interface TokenSource {
  findIssuer(): Promise<Issuer>;
  renew(grant: Grant): Promise<Tokens>;
}

/** The credential or MCP server that a grant belongs to. */
export interface GrantKey {
  kind: HolderKind;
  id: string;
  organizationId: string;
  /** A new one disowns the old tokens, and any renewal of them that is under way. */
  grantId: string;
}

export interface GrantHolder<Source extends TokenSource = TokenSource> extends GrantKey {
  name: string;
  source(): Promise<Source>;
}

/** The issuer said no, and asking again will not change that. */
export class GrantRefused extends ActionError {
  constructor(
    message: string,
    hint: string,
    /** The tokens themselves are dead, rather than the client's settings wrong. */
    readonly isFinal = false,
  ) {
    super('CONNECTOR_AUTH', message, { hint });
  }
}
