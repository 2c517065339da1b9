import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  type OAuthClientMetadata,
  registerClient,
  RegistrationRejectedError,
} from '@modelcontextprotocol/client';
import { ActionError, connectorFailed, unreachable } from '../connectors/action-error.js';
import { OutboundError } from '../infra/outbound/outbound-error.js';
import type { Outbound } from '../infra/outbound/outbound.js';
import type { ClientIdentity, Issuer } from './grant.js';
import { issuerUnreached } from './issuer-errors.js';

export interface McpAddress {
  url: string;
  transportType: string;
}

const REQUEST_LIMITS = { timeoutMs: 8000, maxBytes: 2 ** 20 };
const NOT_MCP = 'The URL is not an MCP endpoint';

/** The issuer that an MCP server names. A person who enters its token URL vouches for it. */
export function discoverIssuer(outbound: Outbound, server: McpAddress, tokenUrl: string | undefined): Promise<Issuer> {
  const fetchFn = outbound.fetcher(REQUEST_LIMITS);
  return explained(async () => {
    const { challenge, doubt } = await knock(fetchFn, server);
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(challenge);
    if (resourceMetadataUrl) outbound.check(resourceMetadataUrl);
    const options = { resourceMetadataUrl, fetchFn, skipIssuerMetadataValidation: true };
    const found = await discoverOAuthServerInfo(server.url, options).catch((error: unknown) => {
      throw doubt ?? error;
    });
    const { resource, scopes_supported: scopes } = found.resourceMetadata ?? {};
    if (doubt && resource !== server.url) throw doubt;
    if (resource && !checkResourceAllowed({ requestedResource: server.url, configuredResource: resource })) {
      throw connectorFailed('Its OAuth metadata describes another server.');
    }
    const { authorizationServerUrl: url, authorizationServerMetadata: metadata } = found;
    if (metadata && metadata.token_endpoint !== tokenUrl) requireOwnMetadata(url, metadata);
    return { url, metadata, resource, scope: scope ?? scopes?.join(' ') };
  });
}

/** Asks without a token. `doubt` says why the answer does not look like an MCP server's. */
async function knock(
  fetchFn: typeof fetch,
  { url, transportType }: McpAddress,
): Promise<{ challenge: Response; doubt?: ActionError }> {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'tools/list' });
  const challenge = await fetchFn(url, transportType === 'sse' ? { headers } : { method: 'POST', headers, body });
  const { status } = challenge;
  const type = challenge.headers.get('content-type') ?? '';
  const isGuarded = status === 401 || status === 403;
  // A long list of tools is over the limit, and no sign of a wrong URL.
  if (isGuarded || (challenge.ok && /json|event-stream/.test(type))) {
    await challenge.body?.cancel();
    return { challenge };
  }
  if ((await challenge.text()).includes('"jsonrpc"') || status === 400) return { challenge };
  if (status >= 500 || status === 429) return { challenge, doubt: unreachable(`The server answered ${status}.`) };
  const answer = challenge.ok ? 'answers with something else, such as a web page' : `answered ${status}`;
  return { challenge, doubt: connectorFailed(`${NOT_MCP}: it ${answer}. Check its path and the transportType.`) };
}

/** Issuers with tenants often call themselves by another path. Another origin may be posing as someone else. */
function requireOwnMetadata(url: string, metadata: AuthorizationServerMetadata): void {
  const { issuer, authorization_endpoint: authorizationUrl, token_endpoint: tokenUrl } = metadata;
  if (issuer.replace(/\/$/, '') === url.replace(/\/$/, '')) return;
  const { origin } = new URL(url);
  if ([issuer, authorizationUrl, tokenUrl].every((each) => URL.parse(each)?.origin === origin)) return;
  throw connectorFailed(
    `Its authorization server at ${origin} names another issuer, ${JSON.stringify(issuer.slice(0, 200))}. ` +
      `If you trust that, enter ${tokenUrl.slice(0, 200)} as oauth2Config.tokenUrl.`,
  );
}

/** Registers as a public client where that is offered, since the secrets that issuers hand out expire. */
export function register(outbound: Outbound, issuer: Issuer, document: OAuthClientMetadata): Promise<ClientIdentity> {
  const { url, scope } = issuer;
  const metadata = issuer.metadata as AuthorizationServerMetadata | undefined;
  if (metadata && !metadata.registration_endpoint) {
    throw connectorFailed('Its authorization server registers no clients. Enter oauth2Config.clientId.');
  }
  const mayBePublic = metadata?.token_endpoint_auth_methods_supported?.includes('none');
  const clientMetadata = { ...document, token_endpoint_auth_method: mayBePublic ? 'none' : undefined };
  return explained(() =>
    registerClient(url, { metadata, clientMetadata, scope, fetchFn: outbound.fetcher(REQUEST_LIMITS) }).catch(
      (error: unknown) => {
        if (metadata || error instanceof OutboundError) throw error;
        throw connectorFailed(
          `${NOT_MCP}, or it publishes no OAuth metadata. Check its path; if that is right, enter its client and URLs in oauth2Config.`,
        );
      },
    ),
  );
}

async function explained<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ActionError) throw error;
    if (error instanceof OutboundError) throw issuerUnreached(error);
    if (error instanceof RegistrationRejectedError) {
      throw connectorFailed(
        `Its authorization server refused to register us (${error.status}). Enter oauth2Config.clientId.`,
      );
    }
    const { name, message } = error as Error;
    const isGarbled = name === 'SyntaxError' || name === 'ZodError';
    throw connectorFailed(
      isGarbled ? 'Its authorization server sent an answer that is not OAuth.' : `OAuth failed: ${message}`,
    );
  }
}
