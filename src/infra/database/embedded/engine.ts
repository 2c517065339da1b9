import { closeSync, existsSync, fsyncSync, openSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PGlite, type PGliteOptions } from '@electric-sql/pglite';
import { NodeFS } from '@electric-sql/pglite/nodefs';
import { vector } from '@electric-sql/pglite-pgvector';

interface EmscriptenModule {
  NODEFS: {
    stream_ops: { fsync?: (stream: { nfd?: number; node: unknown }) => number };
    realPath(node: unknown): string;
  };
}

function syncPath(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** PGlite's file system ignores fsync, so a power cut would lose commits. This one passes it on. */
class DurableFileSystem extends NodeFS {
  override async init(...parameters: Parameters<NodeFS['init']>): ReturnType<NodeFS['init']> {
    const initialized = await super.init(...parameters);
    initialized.emscriptenOpts.preRun?.unshift((module) => {
      const { NODEFS } = module as unknown as EmscriptenModule;
      NODEFS.stream_ops.fsync = ({ nfd, node }) => {
        if (nfd === undefined) syncPath(NODEFS.realPath(node));
        else fsyncSync(nfd);
        return 0;
      };
    });
    return initialized;
  }
}

const extensions: PGliteOptions['extensions'] = { vector };

/** A first start that is interrupted leaves no half-made database behind. */
async function createCluster(directory: string): Promise<void> {
  const draft = `${directory}.new`;
  rmSync(draft, { recursive: true, force: true });
  await (await PGlite.create({ dataDir: draft })).close();
  for (const file of readdirSync(draft, { recursive: true, encoding: 'utf8' })) syncPath(join(draft, file));
  renameSync(draft, directory);
  syncPath(dirname(directory));
}

export async function openEngine(directory: string): Promise<PGlite> {
  if (!existsSync(directory)) await createCluster(directory);
  const engine = await PGlite.create({
    fs: new DurableFileSystem(directory),
    extensions,
    startParams: [
      // `-F` turns fsync off.
      ...PGlite.defaultStartParams.filter((parameter) => parameter !== '-F'),
      ...['wal_sync_method=fsync', 'shared_buffers=32MB'].flatMap((setting) => ['-c', setting]),
    ],
  });
  // One path serves our connections and BullMQ's, which expect their own schema.
  await engine.exec(`SET search_path = public, bullmq; SET timezone = 'UTC'`);
  return engine;
}
