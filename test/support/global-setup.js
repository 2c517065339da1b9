import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Creating an embedded cluster takes seconds, so installations start from a copy of an empty one. */
export default async function makeEmptyCluster() {
  const version = createRequire(import.meta.url)('../../package.json').dependencies['@electric-sql/pglite'];
  const cluster = (process.env.TALE_TEST_EMPTY_CLUSTER = join(tmpdir(), `tale-mcp-empty-cluster-${version}`));
  if (existsSync(join(cluster, 'PG_VERSION'))) return;
  const draft = `${cluster}-${process.pid}`;
  mkdirSync(draft);
  const { PGlite } = await import('@electric-sql/pglite');
  await (await PGlite.create({ dataDir: draft })).close();
  rmSync(cluster, { recursive: true, force: true });
  renameSync(draft, cluster);
}
