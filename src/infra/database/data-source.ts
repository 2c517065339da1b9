import { fileURLToPath } from 'node:url';
import pg, { type ClientConfig } from 'pg';
import { DataSource, DefaultNamingStrategy } from 'typeorm';
import { snakeCase } from 'typeorm/util/StringUtils.js';
import { log } from '../telemetry/log.js';

const CONNECT_TIMEOUT_MS = 10_000;

class SnakeCaseColumns extends DefaultNamingStrategy {
  override columnName(property: string, customName: string | undefined): string {
    return customName ?? snakeCase(property);
  }
}

const besideThisFile = (pattern: string): string => fileURLToPath(new URL(pattern, import.meta.url));

export function createDataSource(client: ClientConfig, poolSize?: number): DataSource {
  return new DataSource({
    type: 'postgres',
    driver: pg,
    extra: client,
    poolSize,
    connectTimeoutMS: CONNECT_TIMEOUT_MS,
    parseInt8: true,
    installExtensions: false,
    entities: [besideThisFile('../../**/*.entity.js')],
    migrations: [besideThisFile('migrations/*.js')],
    namingStrategy: new SnakeCaseColumns(),
    invalidWhereValuesBehavior: { undefined: 'throw', null: 'throw' },
    poolErrorHandler: (err: unknown) => log.warn({ err }, 'An idle database connection was lost'),
  });
}
