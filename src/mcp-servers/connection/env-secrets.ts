import { findSecretsInText, isCredentialKey } from '../../engine/secrets/find-secrets.js';

const PASSWORD_NAME = /(^|_)(PAT|PASS|PWD)$/i;
// A PROJECT_KEY, a USE_AUTH or a TOKEN_LIMIT is no secret, so under these names only a long value is one.
const TELLING_NAME = /(KEY|(^|_)(AUTH|DSN|COOKIE|HEADERS))$|(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?|WEBHOOK)(_|\d|$)/i;
const NAMES_A_PLACE = /_(FILE|PATH|DIR|NAME|TYPE|HEADER|ENDPOINT)$|TOKEN_UR[IL]$/i;
const LONG = 12;
const SWITCH = /^(true|false|none|null)$/i;
export const AUTH_SCHEME = /^(Bearer|Basic|Token) +/i;

/** What to strike out of a program's answers. Other values, such as a folder or a region, belong in them. */
export function secretsInEnv(env: Record<string, string>): string[] {
  return Object.entries(env).flatMap(([name, value]) => {
    const parts = findSecretsInText(value).map(({ range }) => value.slice(...range));
    return [...(isSecret(name, value) ? [value] : []), ...parts].map((secret) => secret.replace(AUTH_SCHEME, ''));
  });
}

function isSecret(name: string, value: string): boolean {
  if (isCredentialKey(name) || PASSWORD_NAME.test(name)) return !SWITCH.test(value);
  return value.length >= LONG && TELLING_NAME.test(name) && !NAMES_A_PLACE.test(name);
}
