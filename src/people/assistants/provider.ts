import { generateKeyPairSync } from 'node:crypto';
import { type Configuration, errors, interactionPolicy, Provider } from 'oidc-provider';
import { ENDPOINT_SCOPES } from '../../auth/endpoints.js';
import { DAY_MS } from '../../common/time.js';
import { newId } from '../../infra/ids.js';
import type { Outbound } from '../../infra/outbound/outbound.js';
import type { SecretStore } from '../../infra/secrets/secret-store.js';
import { log } from '../../infra/telemetry/log.js';
import { CLIENT_AUTH_METHODS, CONSENT_PAGE, CONSENTS_PATH, endpointAt, ISSUER_PATH, OAUTH_PATHS } from './addresses.js';
import { tidyMetadata } from './client-requests.js';
import { CLIENT_ID_PREFIX } from './clients.js';
import { adapterFor, type Storage } from './provider-storage.js';

const IDLE_SECONDS = (30 * DAY_MS) / 1000;
const DOCUMENT_BYTES = 64 * 1024;
const DOCUMENT_TIMEOUT_MS = 5000;
const OFF = { enabled: false };

export interface ProviderParts extends Storage {
  outbound: Outbound;
  secrets: SecretStore;
}

export function createProvider(parts: ProviderParts): Provider {
  const provider = new Provider(parts.config.publicUrl + ISSUER_PATH, configure(parts));
  provider.proxy = true;
  provider.on('server_error', (_context, err) => log.error({ err }, 'An OAuth request failed'));
  // The cookie that ties a request to its browser is set for the API's path, and the person goes to the console's.
  provider.use(async (context, next) => {
    await next();
    const location = String(context.res.getHeader('Location'));
    if (location.startsWith(CONSENTS_PATH)) context.redirect(location.replace(CONSENTS_PATH, CONSENT_PAGE));
  });
  return provider;
}

function configure(parts: ProviderParts): Configuration {
  const { config, secrets, outbound } = parts;
  const { Prompt, Check } = interactionPolicy;
  const isUnasked = new Check('unasked', 'the person must consent', ({ oidc }) => !oidc.result?.consent);
  return {
    adapter: (kind) => adapterFor(kind, parts),
    routes: OAUTH_PATHS,
    scopes: [],
    responseTypes: ['code'],
    pkce: { required: () => true },
    clientAuthMethods: [...CLIENT_AUTH_METHODS],
    clientDefaults: { id_token_signed_response_alg: 'ES256' },
    clientBasedCORS: () => false,
    extraClientMetadata: {
      properties: ['client_name'],
      validator: (_context, _key, _value, metadata) => tidyMetadata(metadata),
    },
    // The library needs a key, but signs nothing: tokens are opaque, and there are no ID tokens.
    jwks: { keys: [generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ format: 'jwk' })] },
    cookies: {
      keys: [secrets.fingerprint({ ownerId: '', record: 'assistant-cookies' }, '')],
      names: { session: 'tale_oauth', interaction: 'tale_oauth_request', resume: 'tale_oauth_resume' },
    },
    interactions: {
      policy: [new Prompt({ name: 'consent' }, isUnasked)],
      url: (_context, { uid }) => `${CONSENTS_PATH}/${uid}`,
    },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    expiresWithSession: () => false,
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    revokeGrantPolicy: () => true,
    ttl: { AccessToken: 300, AuthorizationCode: 60, RefreshToken: IDLE_SECONDS, Interaction: 1800, Session: 1 },
    fetch: (url) => fetchDocument(outbound, new URL(url instanceof Request ? url.url : url)),
    renderError: (context, { error, error_description: description }) => {
      context.type = 'text/plain';
      context.body = `The assistant cannot sign in: ${description} (${error}).\nStart again from the assistant.\n`;
    },
    features: {
      devInteractions: OFF,
      dPoP: OFF,
      pushedAuthorizationRequests: OFF,
      rpInitiatedLogout: OFF,
      userinfo: OFF,
      clientIdMetadataDocument: { enabled: true, ack: 'draft-03' },
      registration: { enabled: true, issueRegistrationAccessToken: false, idFactory: () => newId(CLIENT_ID_PREFIX) },
      revocation: { enabled: true, allowedPolicy: (_context, client, token) => token.clientId === client.clientId },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context, resource) => {
          const endpoint = endpointAt(config, resource);
          if (!endpoint) throw new errors.InvalidTarget(`the resource is no MCP endpoint of ${config.publicUrl}`);
          return { scope: ENDPOINT_SCOPES[endpoint].join(' '), accessTokenFormat: 'opaque' };
        },
      },
    },
  };
}

/** A client's metadata or its keys. */
async function fetchDocument(outbound: Outbound, url: URL): Promise<Response> {
  try {
    const request = { url, method: 'GET', headers: { accept: 'application/json' }, timeoutMs: DOCUMENT_TIMEOUT_MS };
    const refuseRedirect = (): string => "a client's document must be at its own address";
    const { status, headers, body } = await outbound.request({ ...request, refuseRedirect }, DOCUMENT_BYTES);
    return new Response(new Uint8Array(body), { status, headers: { 'cache-control': headers['cache-control'] ?? '' } });
  } catch (error) {
    // The caller is a stranger, and hears only that it failed.
    log.warn({ origin: url.origin, cause: (error as Error).message }, "An assistant's document could not be fetched");
    throw error;
  }
}
