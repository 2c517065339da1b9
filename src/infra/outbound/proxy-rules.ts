import ipaddr from 'ipaddr.js';
import { hostOf, portOf } from './address-rules.js';

/** Whether NO_PROXY names this URL's host: `*`, a domain with its subdomains, an address or a range, each with any port. */
export function isExempt(entries: readonly string[], url: URL): boolean {
  const host = hostOf(url);
  return entries.some((entry) => {
    const [, name = entry, port] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
    return (port === undefined || port === portOf(url)) && covers(name.toLowerCase(), host);
  });
}

function covers(name: string, host: string): boolean {
  if (name === '*') return true;
  if (!ipaddr.isValid(host)) return `.${host}`.endsWith(`.${name.replaceAll(/^\*?\.|\.$/g, '')}`);
  const address = ipaddr.parse(host);
  if (ipaddr.isValid(name)) return ipaddr.parse(name).toString() === address.toString();
  const range = ipaddr.isValidCIDR(name) ? ipaddr.parseCIDR(name) : undefined;
  return range?.[0].kind() === address.kind() && address.match(range);
}
