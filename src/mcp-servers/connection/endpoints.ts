import { Injectable } from '@nestjs/common';
import { ActionError } from '../../connectors/action-error.js';
import type { Refusal } from '../../engine/refusal.js';
import { findSecretsInText } from '../../engine/secrets/find-secrets.js';
import { Grants } from '../oauth/grants.js';
import type { McpServer } from '../registry/mcp-server.entity.js';
import { ServerStore } from '../registry/server-store.js';
import type { AuthHeaders, Endpoint, EndpointAuth, Program } from './endpoint.js';
import { KnownSecrets } from './known-secrets.js';
import { StdioRules } from './stdio-rules.js';

const SECRET_VARIABLE = /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|(^|_)(PAT|PASS|PWD|AUTH|DSN|COOKIE|HEADERS))$/i;

/** Turns a server's record and its secrets into something to connect to. */
@Injectable()
export class Endpoints {
  constructor(
    private readonly store: ServerStore,
    private readonly grants: Grants,
    private readonly stdio: StdioRules,
  ) {}

  async of(server: McpServer): Promise<Endpoint> {
    const { transportType, url = '', command = '', args = [], authType, apiKeyHeader } = server.settings;
    const { apiKey, env = {} } = await this.store.secretsOf(server);
    if (transportType === 'stdio') return this.ofProgram({ command, args, env });
    const secrets = new KnownSecrets();
    if (authType === 'oauth2') return { transportType, url, secrets, auth: this.oauth(server, secrets) };
    if (!apiKey) return { transportType, url, secrets };
    const bareKey = apiKey.replace(/^(Bearer|Basic|Token) +/i, '');
    const headers = apiKeyHeader ? { [apiKeyHeader.toLowerCase()]: apiKey } : bearer(bareKey);
    return {
      transportType,
      url,
      secrets: new KnownSecrets([bareKey]),
      auth: { headers: () => Promise.resolve(headers) },
    };
  }

  private ofProgram(program: Program): Endpoint {
    try {
      this.stdio.require(program);
    } catch (error) {
      const { message, details } = error as Refusal;
      throw new ActionError('CONNECTOR_FAILED', message, { hint: details.hint });
    }
    // Other values, such as a folder or a region, belong in results.
    const secrets = Object.entries(program.env).flatMap(([name, value]) =>
      SECRET_VARIABLE.test(name) ? value : findSecretsInText(value).map(({ range }) => value.slice(...range)),
    );
    return { transportType: 'stdio', ...program, secrets: new KnownSecrets(secrets) };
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
