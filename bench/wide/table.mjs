// The access tests' table, which a test holds to every route and tool. It is TypeScript, so Vite loads it.
import { fileURLToPath } from 'node:url';
import { runnerImport } from 'vite';

async function importTypeScript(path) {
  const file = fileURLToPath(new URL(`../../${path}`, import.meta.url));
  return (await runnerImport(file, { logLevel: 'warn' })).module;
}

export const { isAdmitted, PUBLIC_ROUTES, ROWS, Stage } = await importTypeScript('test/access/stage.ts');
export const { furnish, unique } = await importTypeScript('test/access/fixtures.ts');
export const { route, tool } = await importTypeScript('test/access/calls.ts');
