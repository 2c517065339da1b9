// A program that fills the given folder with an empty cluster. That takes several engines at once, and only the end of
// a process gives all their memory back.
import { inspect } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { PGlite } from '@electric-sql/pglite';

const WASI_NO_SPACE = 51;

// Optimizing the WebAssembly would double the work of so short a job.
setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');

try {
  // Each engine would fill the default 128 MB of buffers.
  const engine = await PGlite.create({ dataDir: process.argv[2], initDbStartParams: ['--set', 'shared_buffers=2MB'] });
  await engine.close();
} catch (error) {
  if ((error as { errno?: number }).errno === WASI_NO_SPACE) console.error('No space left on device');
  else console.error(error instanceof Error ? error.message : inspect(error));
  process.exit(1);
}
