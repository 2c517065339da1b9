import { isHttpKind } from '../../../../../src/credentials/credential-kinds';
import type { Got } from '../../../api/client';
import type { paths } from '../../../api/schema';
import { readOptionalInteger } from '../../../ui/read-number';
import { wordsOf } from '../../../ui/typed-lists';
import { oauthChangeOf, type OAuthValues, oauthValuesOf } from '../oauth/oauth-values';

export type Credential = Got<'/api/v1/credentials'>['credentials'][number];
type Kind = Credential['kind'];
type Changes = paths['/api/v1/credentials/{name}']['patch']['requestBody']['content']['application/json'];
type Texts =
  | 'name'
  | 'baseUrl'
  | 'otherBaseUrls'
  | 'secret'
  | 'username'
  | 'apiKeyHeader'
  | 'apiKeyParameter'
  | 'subject'
  | 'callsPerMinute';

export type Values = Record<Texts, string> & OAuthValues & { kind: Kind; isDefault: boolean };

export const KINDS: Record<Kind, string> = {
  bearer: 'Bearer token',
  basic: 'Username and password',
  'api-key': 'Key in a header',
  'query-key': 'Key in the query',
  oauth2: 'OAuth 2.0',
  'google-service-account': 'Google service account',
  'secret-url': 'Secret address',
  smtp: 'Mail server (SMTP)',
  postgres: 'PostgreSQL database',
  'signing-secret': 'Webhook signing secret',
};

/** The other kinds take their destination from their secret. */
export function hasBaseUrl(kind: Kind): boolean {
  return isHttpKind(kind) && kind !== 'secret-url';
}

export function valuesOf(saved: Partial<Credential> = {}): Values {
  const { name = '', kind = 'bearer', baseUrl = '', apiKeyParameter = '', subject = '', isDefault = false } = saved;
  return {
    ...oauthValuesOf(saved.oauth2Config),
    ...(saved.scopes && { scopes: saved.scopes.join(' ') }),
    name,
    kind,
    baseUrl,
    otherBaseUrls: saved.otherBaseUrls?.join(' ') ?? '',
    apiKeyHeader: saved.apiKeyHeader ?? '',
    apiKeyParameter,
    subject,
    isDefault,
    callsPerMinute: String(saved.callsPerMinute ?? ''),
    username: '',
    secret: '',
  };
}

/** The fields of the chosen kind. What is empty is cleared, but for what is never shown. */
export function changesOf(values: Values, saved?: Credential): Changes {
  const { kind, secret } = values;
  // Many APIs take their key as the user name, with no password.
  const isBlankPassword = kind === 'basic' && !saved?.hasSecret && values.username !== '';
  return {
    ...(hasBaseUrl(kind) && { baseUrl: values.baseUrl, otherBaseUrls: wordsOf(values.otherBaseUrls) }),
    ...(isHttpKind(kind) && { isDefault: values.isDefault }),
    ...(kind !== 'signing-secret' && { callsPerMinute: readOptionalInteger('callsPerMinute', values.callsPerMinute) }),
    ...(kind === 'oauth2'
      ? { oauth2Config: oauthChangeOf(values) }
      : { secret: secret || isBlankPassword ? secret : undefined }),
    ...(kind === 'basic' && { username: values.username || undefined }),
    ...(kind === 'api-key' && { apiKeyHeader: values.apiKeyHeader.trim() || null }),
    ...(kind === 'query-key' && { apiKeyParameter: values.apiKeyParameter.trim() || null }),
    ...(kind === 'google-service-account' && {
      scopes: wordsOf(values.scopes),
      subject: values.subject.trim() || null,
    }),
  };
}
