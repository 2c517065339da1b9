import { hash, randomBytes } from 'node:crypto';
import { connectorFailed } from '../connectors/action-error.js';
import type { OutboundError } from '../infra/outbound/outbound-error.js';
import type { Outbound } from '../infra/outbound/outbound.js';
import { clientDocument } from './client-document.js';
import type { McpAddress } from './discovery.js';
import { type ClientIdentity, type Grant, GrantRefused, type Issuer, type Tokens, type TokenSource } from './grant.js';
import { issuerUnreached } from './issuer-errors.js';
import type { OAuthSettings } from './oauth-settings.js';
import { type Preset, presetFor } from './presets.js';
import { type ClientProof, requestTokens } from './token-request.js';

export interface Consent {
  code: string;
  /** The issuer that the browser came back from, if it names itself. */
  iss?: string;
  codeVerifier?: string;
}

const HINTS = {
  authorization_code: 'Reconnect it: authorize it again.',
  client_credentials: 'Reconnect it: check its client id, secret and scopes, then test it.',
};

/** The OAuth requests for one credential or MCP server, all through the outbound guard. It stores nothing. */
export class OAuthClient implements TokenSource {
  constructor(
    private readonly outbound: Outbound,
    readonly settings: OAuthSettings,
    private readonly clientSecret: string | undefined,
    /** Its metadata supplies what the settings leave out. */
    private readonly server?: McpAddress,
  ) {}

  /** A token URL that a person entered goes before anything that the server says. */
  async findIssuer(): Promise<Issuer> {
    const { tokenUrl, authorizationUrl, scopes } = this.settings;
    const found = tokenUrl ? await this.discover().catch(() => undefined) : await this.discover();
    const issuer: Issuer =
      found && (!tokenUrl || found.metadata?.token_endpoint === tokenUrl)
        ? found
        : { url: new URL(tokenUrl!).origin, metadata: { token_endpoint: tokenUrl }, resource: found?.resource };
    if (issuer.metadata && authorizationUrl) issuer.metadata.authorization_endpoint = authorizationUrl;
    const preset = this.presetOf(issuer);
    const asked = new Set((scopes?.join(' ') || found?.scope)?.split(' ').filter(Boolean));
    const isOffered = preset?.needsOfflineScope ?? issuer.metadata?.scopes_supported?.includes('offline_access');
    if (asked.size > 0 && isOffered && this.settings.grantType === 'authorization_code') asked.add('offline_access');
    const scope = [...asked].join(preset?.scopeSeparator ?? ' ') || undefined;
    return { ...issuer, scope, resource: preset?.refusesResource ? undefined : issuer.resource };
  }

  /** For settings without a client. `documentUrl` is where the issuer can read our client ID metadata document. */
  async register(issuer: Issuer, redirectUri: string, documentUrl?: string): Promise<ClientIdentity> {
    if (documentUrl && issuer.metadata?.client_id_metadata_document_supported) return { client_id: documentUrl };
    const { register } = await import('./discovery.js');
    return register(this.outbound, issuer, clientDocument(redirectUri));
  }

  askConsent(grant: Grant, redirectUri: string, state: string): { authorizationUrl: URL; codeVerifier?: string } {
    const { issuer } = grant;
    const authorizationUrl = this.authorizationUrlOf(issuer);
    const preset = this.presetOf(issuer);
    const client = this.clientOf(grant);
    const usesPkce = !(preset?.refusesPkceWithSecret && client.client_secret);
    const codeVerifier = usesPkce ? randomBytes(32).toString('base64url') : undefined;
    const params = {
      ...(preset ? preset.authorizationParams : offlineParams(issuer)),
      resource: issuer.resource,
      ...Object.fromEntries(authorizationUrl.searchParams),
      ...this.settings.authorizationParams,
      ...(issuer.scope && { scope: issuer.scope }),
      response_type: 'code',
      client_id: client.client_id,
      redirect_uri: redirectUri,
      state,
      code_challenge: codeVerifier && hash('sha256', codeVerifier, 'base64url'),
      code_challenge_method: codeVerifier && 'S256',
    };
    authorizationUrl.search = new URLSearchParams(filled(params)).toString();
    return { authorizationUrl, codeVerifier };
  }

  async redeem(grant: Grant, { code, iss, codeVerifier }: Consent, redirectUri: string): Promise<Tokens> {
    requireSameIssuer(grant.issuer, iss);
    return this.askTokens(grant, {
      grant_type: 'authorization_code',
      code,
      code_verifier: codeVerifier,
      redirect_uri: redirectUri,
    });
  }

  /** A consent is only ever refreshed: it never falls back to the client's own rights. */
  async renew(grant: Grant): Promise<Tokens> {
    const { grantType, authorizationParams } = this.settings;
    if (grantType === 'client_credentials') {
      return this.askTokens(grant, { ...authorizationParams, grant_type: grantType, scope: grant.issuer.scope });
    }
    const refresh = grant.tokens?.refresh;
    if (!refresh) {
      const why = grant.tokens ? ', and its authorization server gave no refresh token' : '';
      throw new GrantRefused(`Its consent has expired or was withdrawn${why}.`, HINTS[grantType]);
    }
    const tokens = await this.askTokens(grant, { grant_type: 'refresh_token', refresh_token: refresh });
    return { ...tokens, refresh: tokens.refresh ?? refresh };
  }

  private async discover(): Promise<Issuer | undefined> {
    if (!this.server) return undefined;
    const { discoverIssuer } = await import('./discovery.js');
    return discoverIssuer(this.outbound, this.server, this.settings.tokenUrl);
  }

  private authorizationUrlOf({ url, metadata }: Issuer): URL {
    if (metadata && !metadata.authorization_endpoint) throw connectorFailed('Enter oauth2Config.authorizationUrl.');
    const { response_types_supported: types, code_challenge_methods_supported: methods } = metadata ?? {};
    if (types?.includes('code') === false || methods?.includes('S256') === false) {
      throw connectorFailed('Its authorization server offers no authorization code with PKCE (S256).');
    }
    const address = new URL(metadata?.authorization_endpoint ?? '/authorize', url);
    try {
      // A person's browser is sent there.
      this.outbound.check(address);
    } catch (error) {
      throw issuerUnreached(error as OutboundError);
    }
    return address;
  }

  private presetOf({ metadata }: Issuer): Preset | undefined {
    return presetFor(this.settings.preset, metadata?.authorization_endpoint);
  }

  private clientOf({ registration }: Grant): ClientIdentity {
    return registration ?? { client_id: this.settings.clientId ?? '', client_secret: this.clientSecret };
  }

  private askTokens(grant: Grant, form: Record<string, string | undefined>): Promise<Tokens> {
    const { url, metadata, resource } = grant.issuer;
    const client = this.clientOf(grant);
    const method = client.token_endpoint_auth_method ?? this.presetOf(grant.issuer)?.authMethod;
    return requestTokens(this.outbound, {
      url: new URL(metadata?.token_endpoint ?? '/token', url),
      form: filled({ resource, ...form }),
      proofs: proofsOf(client, method ? [method] : metadata?.token_endpoint_auth_methods_supported),
      hint: HINTS[this.settings.grantType],
    });
  }
}

function filled(params: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1])));
}

/** Asks for a refresh token in OpenID Connect's way, or else in Google's, which other issuers ignore. */
function offlineParams({ scope }: Issuer): Record<string, string> {
  return scope?.split(' ').includes('offline_access') ? { prompt: 'consent' } : { access_type: 'offline' };
}

/** RFC 9207. Microsoft's shared endpoints leave a gap in their name for the person's tenant. */
function requireSameIssuer({ metadata }: Issuer, iss: string | undefined): void {
  const expected = metadata?.issuer?.replace('{tenantid}', () => iss?.split('/')[3] ?? '');
  const isSame = iss === undefined ? !metadata?.authorization_response_iss_parameter_supported : iss === expected;
  if (expected !== undefined && !isSame) throw connectorFailed('The answer came from another issuer than was asked.');
}

/** Issuers disagree on where the secret goes, and on whether a Basic header escapes it first. */
function proofsOf({ client_id: id, client_secret: secret }: ClientIdentity, methods: string[] = []): ClientProof[] {
  const offers = (method: string): boolean => methods.length === 0 || methods.includes(method);
  const [offersBasic, offersPost] = [offers('client_secret_basic'), offers('client_secret_post')];
  if (!secret || (!offersBasic && !offersPost && offers('none'))) return [{ form: { client_id: id } }];
  const inForm = { form: { client_id: id, client_secret: secret } };
  if (!offersBasic) return [inForm];
  const pairs = new Set([
    `${id}:${secret}`,
    [id, secret].map((part) => encodeURIComponent(part.toWellFormed())).join(':'),
  ]);
  const inHeader = [...pairs].map((pair) => ({
    headers: { authorization: `Basic ${Buffer.from(pair).toString('base64')}` },
  }));
  return offersPost ? [...inHeader, inForm] : inHeader;
}
