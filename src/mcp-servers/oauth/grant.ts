import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from '@modelcontextprotocol/client';
import { ActionError } from '../../connectors/action-error.js';

/** The authorization server that guards an MCP server, and what to ask it for. */
export interface Issuer {
  url: string;
  metadata?: AuthorizationServerMetadata;
  /** The RFC 8707 indicator. */
  resource?: string;
  scope?: string;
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
  /** From dynamic registration. */
  registration?: OAuthClientInformationMixed;
  tokens?: Tokens;
}

/** The issuer said no, and asking again will not change that. */
export class GrantRefused extends ActionError {
  constructor(
    message: string,
    grantType: string,
    /** The tokens themselves are dead, rather than the client's settings wrong. */
    readonly isFinal = false,
  ) {
    const hint =
      grantType === 'authorization_code'
        ? 'Reconnect the server: authorize it again.'
        : 'Reconnect the server: check its client id, secret and scopes, then test it.';
    super('CONNECTOR_AUTH', message, { hint });
  }
}
