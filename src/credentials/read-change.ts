import { HEADER_SECRET } from '../common/header-names.js';
import { merged } from '../common/merged.js';
import { findSecretsInText, isSecretAddress } from '../engine/secrets/find-secrets.js';
import { changed } from '../infra/fields.js';
import { invalidField, invalidInput } from '../infra/input-issues.js';
import type { Outbound } from '../infra/outbound/outbound.js';
import { mergeClientSecret, mergeOAuthSettings, oauthIssues, requireAllowedUrls } from '../oauth/oauth-settings.js';
import { readServiceAccountKey } from '../oauth/service-account.js';
import type { ConnectionRules } from './credential-hooks.js';
import { type ConnectionKind, type CredentialKind, isConnectionKind, isHttpKind } from './credential-kinds.js';
import type { CredentialChange, CredentialSettings } from './credential-schemas.js';
import { type Credential, secretOfCredential } from './credential.entity.js';
import { splitLogin } from './signers.js';

export interface ChangeRules {
  outbound: Outbound;
  connections: Partial<Record<ConnectionKind, ConnectionRules>>;
}

export interface Changed {
  credential: Credential;
  /** What is stored: the token, key or address, `user:password`, or an OAuth client's secret. */
  secret: string | undefined;
}

const SCHEMES: Record<ConnectionKind, string[]> = { smtp: ['smtp:', 'smtps:'], postgres: ['postgres:', 'postgresql:'] };

const FIELD_KINDS: Partial<Record<keyof CredentialChange, CredentialKind>> = {
  username: 'basic',
  apiKeyHeader: 'api-key',
  apiKeyParameter: 'query-key',
  oauth2Config: 'oauth2',
  scopes: 'google-service-account',
  subject: 'google-service-account',
};

/** What a change makes of a credential and its secret. A secret that was stored for another place is left behind. */
export function readChange(
  before: Credential,
  stored: string | undefined,
  change: CredentialChange,
  rules: ChangeRules,
): Changed {
  const { kind } = before;
  for (const [field, only] of Object.entries(FIELD_KINDS)) {
    if (change[field as keyof CredentialChange] && kind !== only)
      throw invalidField(field, `Only for the kind ${only}`);
  }
  if (change.isDefault && !isHttpKind(kind))
    throw invalidField('isDefault', `A credential of the kind ${kind} is always named`);
  const credential: Credential = merged(before, {
    baseUrl: isHttpKind(kind) ? readBaseUrl(before, change) : readDestination(before, change, rules),
    apiKeyHeader:
      kind === 'api-key' ? (changed(change.apiKeyHeader, before.apiKeyHeader ?? undefined) ?? 'X-Api-Key') : null,
    settings: { ...readSettings(before, change, rules), otherBaseUrls: readOtherBaseUrls(before, change, rules) },
    isDefault: change.isDefault ?? before.isDefault,
    callsPerMinute: change.callsPerMinute === undefined ? before.callsPerMinute : change.callsPerMinute,
    updatedAt: new Date(),
  });
  if (isHttpKind(kind) && credential.baseUrl !== before.baseUrl)
    rules.outbound.requireAllowed('baseUrl', credential.baseUrl);
  const staysPut = stored !== undefined && secretOfCredential(credential).record === secretOfCredential(before).record;
  const secret = readSecret(credential, change, staysPut ? stored : undefined);
  credential.hasSecret = secret !== undefined;
  return { credential, secret };
}

function readBaseUrl({ kind, baseUrl: stored }: Credential, { baseUrl, secret }: CredentialChange): string {
  if (baseUrl !== undefined) return baseUrl === stored ? stored : asBaseUrl('baseUrl', baseUrl);
  if (kind === 'secret-url' && secret !== undefined) {
    const address = URL.parse(secret);
    if (!address?.protocol.startsWith('http'))
      throw invalidField('secret', 'Expected a whole address, from https:// on');
    return URL.parse(stored)?.origin === address.origin ? stored : address.origin;
  }
  if (!stored) throw invalidField('baseUrl', `Required for the kind ${kind}`);
  return stored;
}

function readOtherBaseUrls(
  { kind, settings }: Credential,
  { otherBaseUrls: given }: CredentialChange,
  { outbound }: ChangeRules,
): string[] | undefined {
  if (given === undefined) return settings.otherBaseUrls;
  if (!given?.length) return undefined;
  if (!isHttpKind(kind) || kind === 'secret-url') throw invalidField('otherBaseUrls', `Not for the kind ${kind}`);
  const urls = given.map((url) => asBaseUrl('otherBaseUrls', url));
  for (const url of urls) if (!settings.otherBaseUrls?.includes(url)) outbound.requireAllowed('otherBaseUrls', url);
  return urls;
}

function asBaseUrl(field: string, url: string): string {
  if (!findSecretsInText(url).some(isSecretAddress)) return new URL(url).href.replace(/\/$/, '');
  throw invalidField(field, 'This address is a secret: store it as the secret of the kind secret-url');
}

/** A connection URL without its user, password and parameters. */
function readDestination({ kind, baseUrl }: Credential, { secret }: CredentialChange, rules: ChangeRules): string {
  if (secret === undefined || !isConnectionKind(kind)) return baseUrl;
  const url = URL.parse(secret.trim());
  const schemes = SCHEMES[kind];
  if (!url?.hostname || !schemes.includes(url.protocol) || isCutInPassword(url)) {
    const form = `${schemes[0]}//user:password@host:port`;
    throw invalidField('secret', `Expected a URL such as ${form}, with any / ? # in the password percent-encoded`);
  }
  const why = rules.connections[kind]?.refuse(url);
  if (why) throw invalidField('secret', why);
  return `${url.protocol}//${url.host}${url.pathname.replace(/\/$/, '')}`;
}

/** With a bare `/`, `?` or `#` in the password, its parts would be taken for the host or path, and be shown. */
function isCutInPassword({ username, pathname, searchParams, hash }: URL): boolean {
  // A mail server that asks for no sign-in still needs a sender, whose address holds an @.
  const parameters = username ? [] : [...searchParams].filter(([name]) => name !== 'from').flat();
  return [pathname, hash, ...parameters].some((part) => part.includes('@'));
}

function readSettings(
  { kind, settings }: Credential,
  change: CredentialChange,
  { outbound }: ChangeRules,
): CredentialSettings {
  if (kind === 'query-key')
    return { apiKeyParameter: changed(change.apiKeyParameter, settings.apiKeyParameter) ?? 'api_key' };
  if (kind === 'google-service-account') return readAccountSettings(settings, change, outbound);
  if (kind !== 'oauth2') return {};
  const oauth2Config = mergeOAuthSettings(settings.oauth2Config, change.oauth2Config);
  const issues = oauthIssues(oauth2Config, change.oauth2Config, false);
  if (issues.length > 0) throw invalidInput('INVALID_BODY', issues);
  requireAllowedUrls(outbound, oauth2Config);
  return { oauth2Config };
}

function readAccountSettings(
  before: CredentialSettings,
  change: CredentialChange,
  outbound: Outbound,
): CredentialSettings {
  const settings = {
    ...before,
    scopes: change.scopes ?? before.scopes,
    subject: changed(change.subject, before.subject),
  };
  if (!settings.scopes?.length) throw invalidField('scopes', 'Required for a service account');
  if (change.secret === undefined) {
    // Else anyone who may edit the credential could act as any user of the domain.
    if (settings.subject && settings.subject !== before.subject)
      throw invalidField('secret', 'Required with another subject');
    return settings;
  }
  const key = readServiceAccountKey(change.secret);
  if (!key)
    throw invalidField(
      'secret',
      "Expected the text of a service account's JSON key, with client_email and private_key",
    );
  outbound.requireAllowed('secret', key.token_uri);
  return { ...settings, clientEmail: key.client_email };
}

function readSecret(
  { kind, baseUrl }: Credential,
  change: CredentialChange,
  kept: string | undefined,
): string | undefined {
  if (kind === 'basic') return readLogin(change, kept);
  if (kind === 'oauth2') {
    if (change.secret) throw invalidField('secret', 'For the kind oauth2, enter oauth2Config.clientSecret');
    return mergeClientSecret(kept, change.oauth2Config);
  }
  const secret = change.secret?.trim();
  if (secret === undefined) return kept;
  if (secret === '') throw invalidField('secret', 'Must not be blank');
  if (kind === 'secret-url') {
    const address = URL.parse(secret);
    if (address?.href.startsWith(`${new URL(baseUrl).origin}/`)) return address.href;
    throw invalidField('secret', 'Expected a whole address at the origin of baseUrl');
  }
  if (kind === 'google-service-account' || !isHttpKind(kind)) return secret;
  const token = kind === 'bearer' ? secret.replace(/^Bearer +/i, '') : secret;
  if (!HEADER_SECRET.test(token)) throw invalidField('secret', 'Expected one line of ASCII text');
  return token;
}

function readLogin(change: CredentialChange, kept: string | undefined): string | undefined {
  const login = kept === undefined ? undefined : splitLogin(kept);
  const { username = login?.username, secret = login?.password } = change;
  if ((username === undefined) !== (secret === undefined)) throw invalidField('username', 'Goes together with secret');
  return username && `${username}:${secret}`;
}
