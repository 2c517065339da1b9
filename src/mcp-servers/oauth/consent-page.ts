// The console reads these too, so this file imports nothing.

export const SERVERS_PATH = '/settings/mcp-servers';

/** Carries a failed authorization's refusal to that page. In the URL, any link could put words on it. */
export const CONSENT_REFUSAL_COOKIE = 'tale_consent_refusal';
