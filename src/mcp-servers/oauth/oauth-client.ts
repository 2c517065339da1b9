import {
  type AuthorizationServerMetadata,
  ClientCredentialsProvider,
  discoverOAuthServerInfo,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  fetchToken,
  IssuerMismatchError,
  type OAuthClientInformationMixed,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
  registerClient,
  RegistrationRejectedError,
  checkResourceAllowed,
  startAuthorization,
} from '@modelcontextprotocol/client';
import { ActionError } from '../../connectors/action-error.js';
import { requestFailure } from '../../connectors/upstream-failures.js';
import { OutboundError } from '../../infra/outbound/outbound-error.js';
import type { Outbound } from '../../infra/outbound/outbound.js';
import { serverFault, unreachable } from '../connection/faults.js';
import type { OAuthSettings } from '../registry/server-settings.js';
import { type Grant, GrantRefused, type Issuer, type Tokens } from './grant.js';

export interface Consent {
  code: string;
  /** The issuer that the browser came back from, if it names itself. */
  iss?: string;
  codeVerifier: string;
}

const REQUEST_LIMITS = { timeoutMs: 8000, maxBytes: 2 ** 20 };
const RENEW_AHEAD_MS = 300_000;
const PASSING_ERRORS = new Set(['server_error', 'temporarily_unavailable', 'too_many_requests', 'slow_down']);

/** The OAuth requests for one MCP server, all through the outbound guard. It stores nothing. */
export class OAuthClient {
  private readonly fetchFn: typeof fetch;

  constructor(
    private readonly outbound: Outbound,
    private readonly serverUrl: string,
    private readonly settings: OAuthSettings & { clientSecret?: string },
  ) {
    this.fetchFn = outbound.fetcher(REQUEST_LIMITS);
  }

  /** A token URL that a person entered goes before anything that the server says. */
  findIssuer(): Promise<Issuer> {
    return this.explained(async () => {
      const { tokenUrl, authorizationUrl, scopes } = this.settings;
      const found = tokenUrl ? await this.discover().catch(() => undefined) : await this.discover();
      const scope = scopes?.join(' ') || found?.scope;
      if (found && (!tokenUrl || found.metadata?.token_endpoint === tokenUrl)) {
        if (found.metadata && authorizationUrl) found.metadata.authorization_endpoint = authorizationUrl;
        return { ...found, scope: this.withOfflineAccess(scope, found.metadata) };
      }
      const metadata = {
        token_endpoint: tokenUrl,
        authorization_endpoint: authorizationUrl,
        response_types_supported: ['code'],
      } as AuthorizationServerMetadata;
      return { url: new URL(tokenUrl!).origin, metadata, resource: found?.resource, scope };
    });
  }

  register({ url, metadata, scope }: Issuer, redirectUri: string): Promise<OAuthClientInformationMixed> {
    if (metadata && !metadata.registration_endpoint) {
      throw serverFault('Its authorization server registers no clients. Enter oauth2Config.clientId.');
    }
    const clientMetadata = {
      client_name: 'tale-mcp',
      redirect_uris: [redirectUri],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      application_type: redirectUri.startsWith('https:') ? 'web' : 'native',
    };
    return this.explained(() => registerClient(url, { metadata, clientMetadata, scope, fetchFn: this.fetchFn }));
  }

  askConsent(
    grant: Grant,
    redirectUrl: string,
    state: string,
  ): Promise<{ authorizationUrl: URL; codeVerifier: string }> {
    const { url, metadata, scope, resource } = grant.issuer;
    return this.explained(async () => {
      if (metadata && !metadata.authorization_endpoint) throw serverFault('Enter oauth2Config.authorizationUrl.');
      const clientInformation = this.clientOf(grant);
      const started = await startAuthorization(url, {
        metadata,
        clientInformation,
        redirectUrl,
        scope,
        state,
        resource,
      });
      // A person's browser is sent there.
      this.outbound.check(started.authorizationUrl);
      return started;
    });
  }

  redeem(grant: Grant, { code: authorizationCode, iss, codeVerifier }: Consent, redirectUri: string): Promise<Tokens> {
    return this.askTokens(grant, (options) =>
      exchangeAuthorization(grant.issuer.url, { ...options, authorizationCode, iss, codeVerifier, redirectUri }),
    );
  }

  /** A consent is only ever refreshed: it never falls back to the client's own rights. */
  async renew(grant: Grant): Promise<Tokens> {
    const { grantType, clientId = '', clientSecret = '' } = this.settings;
    const { url, scope } = grant.issuer;
    if (grantType === 'client_credentials') {
      return this.askTokens(grant, ({ clientInformation, ...options }) => {
        const provider = new ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer: url });
        provider.clientInformation = () => clientInformation;
        return fetchToken(provider, url, { ...options, scope });
      });
    }
    const refreshToken = grant.tokens?.refresh;
    if (!refreshToken) throw new GrantRefused('Its consent has expired or was withdrawn.', grantType);
    return this.askTokens(grant, (options) => refreshAuthorization(url, { ...options, refreshToken }));
  }

  private async discover(): Promise<Issuer> {
    const challenge = await this.fetchFn(this.serverUrl, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'tools/list' }),
    });
    await challenge.body?.cancel();
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(challenge);
    if (resourceMetadataUrl) this.outbound.check(resourceMetadataUrl);
    const found = await discoverOAuthServerInfo(this.serverUrl, { resourceMetadataUrl, fetchFn: this.fetchFn });
    const { resource, scopes_supported: scopes } = found.resourceMetadata ?? {};
    if (resource && !checkResourceAllowed({ requestedResource: this.serverUrl, configuredResource: resource })) {
      throw serverFault('Its OAuth metadata describes another server.');
    }
    const { authorizationServerUrl: url, authorizationServerMetadata: metadata } = found;
    return { url, metadata, resource, scope: scope ?? scopes?.join(' ') };
  }

  private withOfflineAccess(scope: string | undefined, metadata?: AuthorizationServerMetadata): string | undefined {
    const isOffered =
      this.settings.grantType === 'authorization_code' && metadata?.scopes_supported?.includes('offline_access');
    return scope && isOffered ? [...new Set([...scope.split(' '), 'offline_access'])].join(' ') : scope || undefined;
  }

  private clientOf({ registration }: Grant): OAuthClientInformationMixed {
    return registration ?? { client_id: this.settings.clientId ?? '', client_secret: this.settings.clientSecret };
  }

  private askTokens(grant: Grant, ask: (options: TokenOptions) => Promise<OAuthTokens>): Promise<Tokens> {
    const { metadata, resource } = grant.issuer;
    const client = this.clientOf(grant);
    const askedAt = Date.now();
    const askAs = (clientInformation: OAuthClientInformationMixed): Promise<OAuthTokens> =>
      ask({ metadata, resource, clientInformation, fetchFn: this.fetchFn });
    return this.explained(async () => {
      const answer = await askAs(client).catch((error: unknown) => {
        // Without metadata, nothing says whether the secret belongs in a Basic header or in the form.
        const isGuess = client.client_secret && !metadata?.token_endpoint_auth_methods_supported;
        if (!isGuess || !(error instanceof OAuthError && /^invalid_(client|request)$/.test(error.code))) throw error;
        return askAs({ ...client, token_endpoint_auth_method: 'client_secret_post' });
      });
      const tokens = { access: answer.access_token, refresh: answer.refresh_token };
      const lifeMs = (answer.expires_in ?? 0) * 1000;
      const expiresAt = askedAt + lifeMs;
      return lifeMs > 0 ? { ...tokens, expiresAt, renewAt: expiresAt - Math.min(RENEW_AHEAD_MS, lifeMs / 3) } : tokens;
    });
  }

  /** An issuer's own words can quote what it was sent, so only its error code is passed on. */
  private async explained<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof ActionError) throw error;
      if (error instanceof OutboundError) {
        throw requestFailure(new OutboundError(error.failure, `OAuth failed. ${error.message}`), false);
      }
      if (error instanceof OAuthError) {
        const message = `Its authorization server answered ${/^[a-z_]{1,40}$/.test(error.code) ? error.code : 'with an error'}.`;
        throw PASSING_ERRORS.has(error.code)
          ? unreachable(message)
          : new GrantRefused(message, this.settings.grantType, error.code === 'invalid_grant');
      }
      throw serverFault(describeSdkFailure(error as Error));
    }
  }
}

interface TokenOptions extends Pick<Issuer, 'metadata' | 'resource'> {
  clientInformation: OAuthClientInformationMixed;
  fetchFn: typeof fetch;
}

function describeSdkFailure(error: Error): string {
  if (error instanceof IssuerMismatchError) return 'Its authorization server names another issuer than expected.';
  if (error instanceof RegistrationRejectedError) {
    return `Its authorization server refused to register us (${error.status}). Enter oauth2Config.clientId.`;
  }
  const isGarbled = error.name === 'SyntaxError' || error.name === 'ZodError';
  return isGarbled ? 'Its authorization server sent an answer that is not OAuth.' : `OAuth failed: ${error.message}`;
}
