import { z } from 'zod';
import { HEADER_SECRET } from '../common/header-names.js';
import { parseJsonOrNothing } from '../common/parse-json.js';
import { connectorFailed, unreachable } from '../connectors/action-error.js';
import { OutboundError } from '../infra/outbound/outbound-error.js';
import type { Outbound } from '../infra/outbound/outbound.js';
import { GrantRefused, type Tokens } from './grant.js';
import { DEAD_GRANT, errorCodeOf, issuerUnreached, meaningOf, PASSING, WRONG_CLIENT } from './issuer-errors.js';

/** One way in which a client proves who it is. */
export interface ClientProof {
  headers?: Record<string, string>;
  form?: Record<string, string>;
}

export interface TokenRequest {
  url: URL;
  form: Record<string, string>;
  /** Tried in order, for as long as the issuer refuses the client. */
  proofs: readonly ClientProof[];
  /** What a person can do about a refusal. */
  hint: string;
}

// Generous, because an answer that is given up on may hold the only copy of a rotated refresh token.
const LIMITS = { timeoutMs: 30_000, maxBytes: 2 ** 20 };
const RENEW_AHEAD_MS = 300_000;

const tokensSchema = z.object({
  access_token: z.string().regex(HEADER_SECRET),
  refresh_token: z.string().nullish(),
  expires_in: z.coerce.number().catch(0),
});

// Slack puts a token that acts for the person, and not for its bot, one level down.
const grantedSchema = z.union([
  tokensSchema,
  z.object({ authed_user: tokensSchema }).transform((all) => all.authed_user),
]);

// Microsoft's numbers say more than its codes.
const refusalSchema = z
  .object({ error: z.unknown().optional(), error_codes: z.array(z.int()).catch([]) })
  .catch({ error_codes: [] });

interface Answer {
  status: number;
  body: unknown;
}

/** Asks a token endpoint. The body decides, since GitHub and Slack refuse with the status 200. */
export async function requestTokens(outbound: Outbound, request: TokenRequest): Promise<Tokens> {
  const [proof, ...otherProofs] = request.proofs;
  const askedAt = Date.now();
  const answer = await post(outbound, request, proof).catch((error: unknown) => {
    throw error instanceof OutboundError ? issuerUnreached(error) : error;
  });
  const { status, body } = answer;
  const granted = status < 300 ? grantedSchema.safeParse(body).data : undefined;
  if (granted) {
    const tokens = { access: granted.access_token, refresh: granted.refresh_token || undefined };
    const lifeMs = granted.expires_in * 1000;
    const expiresAt = askedAt + lifeMs;
    return lifeMs > 0 ? { ...tokens, expiresAt, renewAt: expiresAt - Math.min(RENEW_AHEAD_MS, lifeMs / 3) } : tokens;
  }
  const { error, error_codes: numbers } = refusalSchema.parse(body);
  const code = errorCodeOf(error) ?? '';
  const mayBeTheProof = code ? WRONG_CLIENT.test(code) || code === 'invalid_request' : status === 400 || status === 401;
  if (mayBeTheProof && otherProofs.length > 0) return requestTokens(outbound, { ...request, proofs: otherProofs });

  const said = [code || status, ...numbers.slice(0, 1).map((number) => `(AADSTS${number})`)].join(' ');
  const message = `${[`Its authorization server answered ${said}`, meaningOf(code)].filter(Boolean).join(': ')}.`;
  if (status >= 500 || status === 429 || status === 408 || PASSING.test(code)) throw unreachable(message);
  if (error || mayBeTheProof) throw new GrantRefused(message, request.hint, DEAD_GRANT.test(code));
  throw connectorFailed(`The token URL at ${request.url.host} answered ${status} without a token. Check its path.`);
}

async function post(outbound: Outbound, { url, form }: TokenRequest, proof: ClientProof = {}): Promise<Answer> {
  const send = async (): Promise<Answer> => {
    const response = await outbound.fetcher(LIMITS)(url, {
      method: 'POST',
      headers: { accept: 'application/json', 'content-type': 'application/x-www-form-urlencoded', ...proof.headers },
      body: new URLSearchParams({ ...form, ...proof.form }).toString(),
    });
    return { status: response.status, body: parseJsonOrNothing(await response.text()) };
  };
  // Issuers that rotate take the old refresh token again for a few seconds at most, so a lost answer is asked for at once.
  return send().catch((error: unknown) => {
    const isLost = error instanceof OutboundError && (error.failure === 'broken' || error.failure === 'unreachable');
    if (isLost && error.progress !== 'unsent') return send();
    throw error;
  });
}
