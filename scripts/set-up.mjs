// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work in a fresh clone.
import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const GENERATED = /schema\.d\.ts$|node_modules/;

const filesOf = (path) =>
  statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesOf(join(path, name))) : [path];

function runIfChanged(command, inputs, stampFile) {
  const hash = createHash('sha256');
  for (const file of inputs.flatMap(filesOf).filter((path) => !GENERATED.test(path)))
    hash.update(file).update(readFileSync(file));
  const stamp = hash.digest('hex');
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return;
  console.error(`> ${command}`);
  execSync(command, { stdio: ['ignore', 2, 2] });
  writeFileSync(stampFile, stamp);
}

// `npm ci` would empty a linked node_modules for every checkout that shares it.
if (!lstatSync('node_modules', { throwIfNoEntry: false })?.isSymbolicLink()) {
  runIfChanged(
    'npm ci --include=dev --ignore-scripts --loglevel=error',
    ['package-lock.json'],
    'node_modules/.installed',
  );
}
runIfChanged(
  'npm run --silent build',
  ['package-lock.json', 'tsconfig.json', 'ormconfig.ts', 'src', 'console'],
  'dist/.built',
);
