// Third-party programs live outside the repository, in the folder that scripts/with-servers.sh uses too.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

const TOOLS = process.env.TALE_TOOLS_DIR ?? join(tmpdir(), 'tale-mcp-tools');
const TO_STDERR = ['ignore', 2, 2];

/** The path of a Node of at least this major version: the running one, or conda-forge's. */
export function nodeOfAtLeast(major) {
  if (Number.parseInt(process.versions.node) >= major) return process.execPath;
  const prefix = join(TOOLS, `node${major}`);
  const node = join(prefix, 'bin', 'node');
  if (existsSync(node)) return node;
  try {
    const args = ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', `nodejs=${major}`];
    execFileSync('micromamba', args, { stdio: TO_STDERR });
  } catch (cause) {
    throw new Error(`This needs Node ${major}: run it under that version, or put micromamba on PATH.`, { cause });
  }
  return node;
}

/** Installs exact versions into a folder of their own and gives its path. No install script runs. */
export function installPackages(name, dependencies, node = process.execPath) {
  const folder = join(TOOLS, name);
  const manifest = JSON.stringify({ private: true, dependencies });
  const stamp = join(folder, '.installed');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === manifest) return folder;
  console.error(`> installing ${Object.keys(dependencies).join(', ')} into ${folder}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), manifest);
  const env = { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH };
  const quiet = ['--no-audit', '--no-fund', '--no-update-notifier', '--loglevel=error'];
  execFileSync('npm', ['install', '--prefix', folder, '--ignore-scripts', ...quiet], { env, stdio: TO_STDERR });
  writeFileSync(stamp, manifest);
  return folder;
}
