import { isCredentialKey } from '../../engine/secrets/find-secrets.js';
import { REDACTED } from '../../infra/secrets/redactor.js';

const PARAMETER = /(?<=[?&])([^=&#?]+)=[^&#]+/g;

const namesKey = (name: string): boolean => isCredentialKey(name) || /^(key|auth|code|sig)$/i.test(name);

/** Many hosted servers take their key in the query. The record holds the URL without it. */
export function withoutKeys(url: string): string {
  return url.replaceAll(PARAMETER, (parameter, name: string) => (namesKey(name) ? `${name}=${REDACTED}` : parameter));
}

export function keysInUrl(url: string): string[] {
  return [...new URL(url).searchParams].flatMap(([name, value]) => (namesKey(name) ? value : []));
}
