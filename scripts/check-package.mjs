// Installs the last commit outside the checkout, from `npm pack`'s tarball and from a git URL, and uses both.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { freePort } from './support/programs.mjs';
import { MCP_PATH, scratchFolder } from './support/tale-server.mjs';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const SHIPPED = /^(dist\/(src|console)\/|docs\/|examples\/|(package\.json|README\.md|CHANGELOG\.md|LICENSE)$)/;
const QUIET = ['--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error'];
const NPX = ['--no', '--', 'tale-mcp'];
const START_PATIENCE_MS = 120_000;
const LIBRARY_IMPORT = /(?:^import |^(?:import|export) [^'\n]* from |\bimport\()'(?!\.|node:)([^']+)'/gm;
const PDF = `%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 200 200] /Contents 4 0 R
  /Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 37>> stream
BT /F 12 Tf 20 100 Td (Doubled) Tj ET
endstream endobj
trailer <</Root 1 0 R>>`;
// It takes the sandbox's thread and the reading program.
const DOUBLE = `version: 1
name: double
nodes:
  - { id: twice, type: transform, input: { n: "{{ input.n }}" }, code: return input.n * 2; }
  - { id: sheet, type: file.create, input: { name: twice.xlsx, rows: [{ n: "{{ nodes.twice.output }}" }] } }
  - { id: table, type: file.read, input: { file: "{{ nodes.sheet.output }}", as: xlsx } }
  - { id: page, type: file.create, input: { name: title.pdf, base64: "${btoa(PDF)}" } }
  - { id: title, type: file.read, input: { file: "{{ nodes.page.output }}", as: text } }
output: "{{ nodes.title.output.value.trim() }} to {{ nodes.table.output.rows[0].n }}"
`;

// `npm run` puts this checkout's programs on PATH and names its folder in variables, which could hide what is missing.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_registry)|TALE_|(DATABASE|REDIS)_URL)/.test(name)),
);
env.PATH = env.PATH.replaceAll(/[^:]*node_modules\/\.bin:/g, '');

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 2] });

function pack() {
  const clone = scratchFolder();
  run(clone, 'git', 'clone', '--quiet', CHECKOUT, '.');
  run(clone, 'npm', 'ci', '--include=dev', '--ignore-scripts', ...QUIET);
  run(clone, 'npm', 'pack', '--loglevel=error');
  const tarball = readdirSync(clone).find((name) => name.endsWith('.tgz'));
  const files = run(clone, 'tar', '-tzf', tarball)
    .trim()
    .split('\n')
    .map((path) => path.replace('package/', ''));
  assert.deepEqual(
    files.filter((path) => !SHIPPED.test(path)),
    [],
  );
  return join(clone, tarball);
}

/** Most libraries load when first used, so a start does not show that one is missing or needs a newer Node. */
function loadLibraries(installed) {
  const read = (path) => readFileSync(join(installed, path), 'utf8');
  const names = readdirSync(join(installed, 'dist/src'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.js'))
    .flatMap((path) => [...read(`dist/src/${path}`).matchAll(LIBRARY_IMPORT)].map(([, name]) => name));
  const libraries = new Set(names);
  const { dependencies } = JSON.parse(read('package.json'));
  const undeclared = [...libraries].filter((name) => !dependencies[/^(@[^/]+\/)?[^/]+/.exec(name)[0]]);
  assert.deepEqual(undeclared, []);
  const imports = [...libraries].map((name) => `import '${name}';`).join('');
  run(installed, process.execPath, '--input-type=module', '--eval', imports);
  return libraries.size;
}

async function whileServing(folder, use) {
  const key = randomBytes(24).toString('hex');
  const port = await freePort();
  // In a process group of its own, because npx passes no signal on.
  const server = spawn('npx', [...NPX, 'serve'], {
    cwd: folder,
    env: { ...env, HOST: '127.0.0.1', PORT: port, TALE_INIT_API_KEY: key },
    detached: true,
    stdio: ['ignore', 'pipe', 2],
  });
  server.stdout.resume();
  const closed = once(server, 'close');
  const stop = () => server.exitCode === null && process.kill(-Number(server.pid));
  process.once('exit', stop);
  const url = `http://127.0.0.1:${port}`;
  const deadline = Date.now() + START_PATIENCE_MS;
  while (!(await fetch(`${url}/readyz`).catch(() => undefined))?.ok) {
    assert.ok(server.exitCode === null && Date.now() < deadline, 'The server did not become ready.');
    await sleep(200);
  }
  await use(url, key);
  process.off('exit', stop);
  stop();
  await closed;
}

async function useServer(url, key) {
  const call = async (name, args) => {
    const response = await fetch(url + MCP_PATH, {
      method: 'POST',
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } }),
    });
    const { isError, content } = (await response.json()).result;
    assert.ok(!isError, content[0].text);
    return JSON.parse(content[0].text);
  };
  await call('get_docs', {});
  const { name, version } = await call('save_automation', { automation: DOUBLE });
  await call('deploy_automation', { name, version });
  assert.equal((await call('run_deployed', { name, input: { n: 21 } })).output, 'Doubled to 42');

  const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text()) ?? [];
  assert.ok(script, 'The console is not served.');
  assert.match((await fetch(url + script)).headers.get('content-type'), /javascript/);
}

async function check(label, source) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'package.json'), '{"private": true}');
  writeFileSync(join(folder, 'double.yaml'), DOUBLE);
  run(folder, 'npm', 'install', source, ...QUIET);
  const loaded = loadLibraries(join(folder, 'node_modules/tale-mcp'));
  run(folder, 'npx', ...NPX, 'validate', 'double.yaml', 'node_modules/tale-mcp/examples');
  await whileServing(folder, useServer);
  console.log(`From ${label}: ${loaded} imports load, and validate, a deployed run and the console work.`);
}

await check('the tarball', pack());
await check('a git URL', `git+${pathToFileURL(CHECKOUT).href}`);
