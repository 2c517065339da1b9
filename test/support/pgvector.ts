import { query } from '../../scripts/support/query.mjs';
import { onServers } from './installation.ts';

const USABLE = `SELECT FROM pg_available_extensions
                WHERE name = 'vector' AND string_to_array(default_version, '.')::int[] >= '{0,8}'`;

/** Whether the database of this pass can store embeddings. Packages for older PostgreSQL have no pgvector, or an old one. */
export const hasPgvector = !onServers || (await query(process.env.TALE_TEST_POSTGRES_URL, USABLE)).length > 0;
