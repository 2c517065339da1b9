import { randomBytes } from 'node:crypto';
import { query } from '../../scripts/support/query.mjs';

export { query };

function clusterUrl() {
  const url = process.env.TALE_TEST_POSTGRES_URL;
  if (!url) throw new Error('Run this as `npm run bench`, which starts a throwaway PostgreSQL.');
  return url;
}

/** An empty database in the cluster that all contenders share. */
export async function createDatabase() {
  const name = `bench_${randomBytes(6).toString('hex')}`;
  await query(clusterUrl(), `CREATE DATABASE ${name}`);
  return new URL(`/${name}`, clusterUrl()).href;
}

/** The process whose children are all of PostgreSQL's others. */
export async function postmaster() {
  const [{ lines }] = await query(clusterUrl(), `SELECT pg_read_file('postmaster.pid') AS lines`);
  return { pid: parseInt(lines) };
}

export async function describeCluster() {
  const [{ version, fsync, commit }] = await query(
    clusterUrl(),
    `SELECT current_setting('server_version') AS version, current_setting('fsync') AS fsync,
            current_setting('synchronous_commit') AS commit`,
  );
  return `PostgreSQL ${version} (fsync ${fsync}, synchronous_commit ${commit})`;
}
