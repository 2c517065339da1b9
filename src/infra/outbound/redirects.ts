import type { Hop, OpenResponse } from './exchange.js';
import { OutboundError } from './outbound-error.js';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const HARMLESS_HEADERS = new Set(['accept', 'accept-encoding', 'accept-language', 'user-agent']);

export function isRedirect({ status, headers }: OpenResponse): boolean {
  return REDIRECTS.has(status) && typeof headers.location === 'string';
}

export function isRead({ method }: Pick<Hop, 'method'>): boolean {
  return method === 'GET' || method === 'HEAD';
}

export function badRedirect(from: URL, why: string): OutboundError {
  return new OutboundError('redirect', `${from.host} answered with a redirect that was not followed: ${why}.`);
}

/**
 * The request that a redirect asks for. A write is repeated only where its own origin says that it did not take it
 * (307, 308), and becomes a read only where the answer means "done, the result is over there".
 */
export function nextHop(hop: Hop, { status, headers }: OpenResponse): Hop {
  const url = URL.parse(headers.location ?? '', hop.url.href);
  if (!url) throw badRedirect(hop.url, 'its location is not a URL');
  if (hop.url.protocol === 'https:' && url.protocol !== 'https:') throw badRedirect(hop.url, 'it leaves https');
  const staysHome = url.origin === hop.url.origin;
  const isDone = status === 303 || (status === 302 && hop.method === 'POST');
  if (isRead(hop) || isDone) {
    const kept = Object.entries(hop.headers).filter(([name]) =>
      staysHome ? !name.startsWith('content-') : HARMLESS_HEADERS.has(name),
    );
    return { url, method: hop.method === 'HEAD' ? 'HEAD' : 'GET', headers: Object.fromEntries(kept) };
  }
  if (staysHome && status >= 307) return { ...hop, url };
  throw badRedirect(hop.url, `a ${hop.method} is not sent again to ${url.origin} after a ${status}`);
}
