import ipaddr from 'ipaddr.js';
import { LRUCache } from 'lru-cache';
import { StartError } from '../start-error.js';

// Where clouds hand out the machine's own credentials. No setting opens these.
const METADATA_HOSTS = new Set([
  '169.254.169.254',
  '169.254.170.2',
  '169.254.170.23',
  '100.100.100.200',
  '168.63.129.16',
  '192.0.0.192',
  'fd00:ec2::254',
  'fd00:ec2::23',
  'fd20:ce::254',
  'metadata',
  'metadata.goog',
  'metadata.google.internal',
]);
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Which URLs and addresses we may connect to. Each method answers why not, or undefined. */
export class AddressRules {
  private readonly allowed: Set<string>;
  /** Classifying an address costs more than the rest of a small call. */
  private readonly passedOrigins = new LRUCache<string, true>({ max: 1000 });

  /** Entries are `host:port` or a whole host. */
  constructor(allowedPrivateHosts: readonly string[]) {
    this.allowed = new Set(allowedPrivateHosts.map(readEntry));
  }

  /** All that can be known without looking the name up. */
  refuseUrl(url: URL): string | undefined {
    if (url.protocol !== 'https:' && url.protocol !== 'http:') return 'only https and http URLs can be called';
    if (url.username || url.password) return 'a URL must not hold a user name or a password';
    if (this.passedOrigins.has(url.origin)) return undefined;
    const why = this.refuseOrigin(url);
    if (!why) this.passedOrigins.set(url.origin, true);
    return why;
  }

  private refuseOrigin(url: URL): string | undefined {
    const host = hostOf(url);
    if (METADATA_HOSTS.has(host)) return `${host} is a cloud metadata service`;
    if (ipaddr.isValid(host)) return this.refuseAddress(url, host);
    if (this.lists(url)) return undefined;
    if (host === 'localhost' || host.endsWith('.localhost')) return privateHost(url);
    if (url.protocol === 'https:') return undefined;
    return `plain http is only for private hosts that TALE_ALLOW_PRIVATE_HOSTS lists; use https for ${host}`;
  }

  /** `resolved` is an address that the URL's host stands for. */
  refuseAddress(url: URL, resolved: string): string | undefined {
    const address = unwrap(ipaddr.process(resolved));
    if (METADATA_HOSTS.has(address.toString())) return `${url.hostname} is a cloud metadata service`;
    if (!isPublic(address)) return this.lists(url) ? undefined : privateHost(url);
    return url.protocol === 'http:'
      ? `plain http is not sent to the public host ${url.hostname}; use https`
      : undefined;
  }

  private lists(url: URL): boolean {
    return this.allowed.has(hostOf(url)) || this.allowed.has(`${hostOf(url)} ${portOf(url)}`);
  }
}

export function hostOf(url: URL): string {
  return url.hostname.replaceAll(/^\[|\]$|\.$/g, '');
}

export function portOf(url: URL): string {
  return url.port || (url.protocol === 'https:' ? '443' : '80');
}

function privateHost(url: URL): string {
  return `${url.hostname} is a private address, and TALE_ALLOW_PRIVATE_HOSTS does not list ${url.hostname}:${portOf(url)}`;
}

/** A NAT64 address reaches the IPv4 address in its last four bytes. */
function unwrap(address: Address): Address {
  return address.kind() === 'ipv6' && address.match(NAT64)
    ? ipaddr.fromByteArray(address.toByteArray().slice(12))
    : address;
}

function isPublic(address: Address): boolean {
  return address.range() === 'unicast' && (address.kind() === 'ipv4' || address.match(GLOBAL_IPV6));
}

function readEntry(entry: string): string {
  const authority = ipaddr.IPv6.isValid(entry) ? `[${entry}]` : entry;
  const url = /[/?#@*]/.test(authority) ? null : URL.parse(`http://${authority}`);
  if (!url) throw new StartError(`Check TALE_ALLOW_PRIVATE_HOSTS: "${entry}" must be host:port or a host.`);
  return /:\d+$/.test(authority) ? `${hostOf(url)} ${portOf(url)}` : hostOf(url);
}
