import { Injectable } from '@nestjs/common';
import type { Refusal } from '../../common/refusal.js';
import { connectorFailed } from '../../connectors/action-error.js';
import { reveal } from '../registry/concealed-settings.js';
import type { McpServer } from '../registry/mcp-server.entity.js';
import { keysInUrl, secretsInArgs } from '../registry/place-secrets.js';
import { ServerStore } from '../registry/server-store.js';
import type { AuthHeaders, Endpoint, EndpointAuth, Program } from './endpoint.js';
import { AUTH_SCHEME, secretsInEnv } from './env-secrets.js';
import { KnownSecrets } from './known-secrets.js';
import { ServerGrants } from './server-grants.js';
import { StdioRules } from './stdio-rules.js';

/** Turns a server's record and its secrets into something to connect to. */
@Injectable()
export class Endpoints {
  constructor(
    private readonly store: ServerStore,
    private readonly grants: ServerGrants,
    private readonly stdio: StdioRules,
  ) {}

  async of(server: McpServer): Promise<Endpoint> {
    const stored = await this.store.secretsOf(server);
    const {
      transportType,
      url = '',
      command = '',
      args = [],
      authType,
      apiKeyHeader,
    } = reveal(server.settings, stored);
    const { apiKey = '', env = {} } = stored;
    if (transportType === 'stdio') return this.ofProgram({ command, args, env });
    const secrets = new KnownSecrets([apiKey.replace(AUTH_SCHEME, ''), ...keysInUrl(url)]);
    if (authType === 'oauth2') return { transportType, url, secrets, auth: this.oauth(server, secrets) };
    if (!apiKey) return { transportType, url, secrets };
    const isWhole = apiKeyHeader !== undefined || AUTH_SCHEME.test(apiKey);
    const headers = isWhole ? { [apiKeyHeader?.toLowerCase() ?? 'authorization']: apiKey } : bearer(apiKey);
    return { transportType, url, secrets, auth: { headers: () => Promise.resolve(headers) } };
  }

  private ofProgram(program: Program): Endpoint {
    try {
      this.stdio.require(program);
    } catch (error) {
      const { message, details } = error as Refusal;
      throw connectorFailed(message, details.hint);
    }
    const secrets = new KnownSecrets([...secretsInEnv(program.env), ...secretsInArgs(program.args)]);
    return { transportType: 'stdio', ...program, secrets };
  }

  private oauth(server: McpServer, secrets: KnownSecrets): EndpointAuth {
    const headers = async (refused?: AuthHeaders): Promise<AuthHeaders> => {
      const token = await this.grants.accessToken(server, refused?.authorization?.slice('Bearer '.length));
      secrets.addToken(token);
      return bearer(token);
    };
    return { headers, renew: headers };
  }
}

function bearer(token: string): AuthHeaders {
  return { authorization: `Bearer ${token}` };
}
