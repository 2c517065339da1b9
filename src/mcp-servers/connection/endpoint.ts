import type { KnownSecrets } from './known-secrets.js';

export type AuthHeaders = Record<string, string>;

export interface EndpointAuth {
  headers(): Promise<AuthHeaders>;
  /** After a 401 to `refused`. */
  renew?(refused: AuthHeaders): Promise<AuthHeaders>;
}

export interface HttpEndpoint {
  transportType: 'streamable_http' | 'sse';
  url: string;
  auth?: EndpointAuth;
}

export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
}

/** All that it takes to connect to a server. */
export type Endpoint = (HttpEndpoint | ({ transportType: 'stdio' } & Program)) & { secrets: KnownSecrets };

export interface TransportEvents {
  /** The connection cannot go on, for a reason that the SDK would not pass on. */
  onBroken(reason: unknown): void;
}
