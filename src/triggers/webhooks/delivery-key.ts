import type { IncomingHttpHeaders } from 'node:http';
import { sha256 } from '../../infra/ids.js';
import type { StartKey } from '../../runs/start/insert-runs.js';

/** The first of these that a request has names the delivery. */
export const DELIVERY_ID_HEADERS = [
  'Idempotency-Key',
  'X-Idempotency-Key',
  'webhook-id',
  'X-GitHub-Delivery',
  'X-Gitlab-Event-UUID',
  'X-Shopify-Webhook-Id',
  'Linear-Delivery',
  'X-Atlassian-Webhook-Identifier',
  'X-Request-UUID',
  'I-Twilio-Idempotency-Token',
  'X-Webhook-Id',
];

const IN_LOWER_CASE = DELIVERY_ID_HEADERS.map((name) => name.toLowerCase());
const SAME_ID_MS = 24 * 3_600_000;
const SAME_BYTES_MS = 2 * 60_000;

/** Senders change a body when they send it again, so under a delivery id the body is not compared. */
export function deliveryKey(scope: string, headers: IncomingHttpHeaders, body: Buffer): StartKey {
  const id = IN_LOWER_CASE.map((name) => headers[name]).find(Boolean);
  return id
    ? { value: `delivery:${sha256(`${scope} ${String(id)}`)}`, requestHash: '', keepMs: SAME_ID_MS }
    : { value: `body:${sha256(`${scope} ${sha256(body)}`)}`, requestHash: '', keepMs: SAME_BYTES_MS };
}
