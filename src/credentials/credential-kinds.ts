// The console reads these too, so this file imports nothing.

/** They send an access token, for which they hold a grant. */
export const TOKEN_KINDS = ['oauth2', 'google-service-account'] as const;
/** What signs HTTP requests. */
export const HTTP_KINDS = ['bearer', 'basic', 'api-key', 'query-key', 'secret-url', ...TOKEN_KINDS] as const;
/** Their secret is a connection URL. */
const CONNECTION_KINDS = ['smtp', 'postgres'] as const;
export const CREDENTIAL_KINDS = [...HTTP_KINDS, ...CONNECTION_KINDS, 'signing-secret'] as const;

export type CredentialKind = (typeof CREDENTIAL_KINDS)[number];
export type ConnectionKind = (typeof CONNECTION_KINDS)[number];

export function isHttpKind(kind: CredentialKind): boolean {
  return HTTP_KINDS.some((known) => known === kind);
}

export function isConnectionKind(kind: CredentialKind): kind is ConnectionKind {
  return CONNECTION_KINDS.some((known) => known === kind);
}

/** The kinds that a node of this type can name. */
export function kindsOfNodeType(type: string): readonly CredentialKind[] {
  if (type.startsWith('http.') || type.startsWith('api.')) return HTTP_KINDS;
  if (type.startsWith('email.')) return ['smtp'];
  return type.startsWith('sql.') ? ['postgres'] : [];
}
