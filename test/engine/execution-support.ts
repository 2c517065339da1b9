import { runInNewContext } from 'node:vm';
import { afterAll, expect } from '@jest/globals';
import { createCatalog } from '../../src/engine/catalog/action.js';
import { BUILT_IN_ACTIONS } from '../../src/engine/catalog/built-in/index.js';
import { compiling } from '../../src/engine/execution/execute.js';
import { MemoryJournal } from '../../src/engine/execution/memory-journal.js';
import { wholeValue } from '../../src/engine/execution/open-values.js';
import { runUnstored } from '../../src/engine/mock/unstored-run.js';
import { compileEngine } from '../../src/engine/sandbox/engine-module.js';
import { createTemplate, Machine } from '../../src/engine/sandbox/machine.js';
import { Sandbox } from '../../src/engine/sandbox/sandbox.js';

export const compile = (document: any) => compiling(document).atOnce();

export const catalog = createCatalog(BUILT_IN_ACTIONS);
export const sandbox = new Sandbox({ threads: 1, memoryMiB: 64 });
afterAll(() => sandbox.close());

export async function startMachine(spareBytes = 128 * 1024) {
  const hooks = { now: Date.now, seed: () => [1, 2, 3, 4], scope: () => ({}), uuid: () => '', log: () => false };
  const template = await createTemplate(64, await compileEngine());
  return Machine.start(template, spareBytes, { ...hooks, mark: () => {}, isOverLimit: () => false });
}

export const transform = (id: string, code: string, rest = {}) => ({ id, type: 'transform', code, ...rest });
export const get = (id: string, url = `https://example.com/${id}`, rest = {}) => ({
  id,
  type: 'http.get',
  input: { url },
  ...rest,
});
export const send = (id: string, body: any = {}, rest = {}) => ({
  id,
  type: 'http.send',
  input: { url: 'https://example.com/', method: 'POST', body },
  ...rest,
});
export const documentOf = (nodes: any[], output: any = `{{ nodes.${nodes.at(-1).id}.output }}`, rest = {}): any => ({
  name: 'sample',
  nodes,
  output,
  ...rest,
});

export const ok = (output: any): any => ({ status: 'ok', output });
export const failed = (message: string): any => ({
  status: 'failed',
  failure: { code: 'connector_error', reason: 'CONNECTOR_FAILED', params: {}, message },
});

export const PLAIN_HOST = {
  overlap: true,
  stopRequested: () => undefined,
  facts: async () => ({ vars: { region: 'eu' }, run: { id: 'run_1', url: 'https://example.com/run_1', startedAt: 1 } }),
  callbacks: () => ({ base: 'https://example.com/callbacks', secret: 'never shown' }),
};

/** Executes a document against a host that echoes each call's input, unless `host` says otherwise. */
export async function run(document: any, input: any = {}, host: any = {}) {
  const program = compile(document);
  const calls: any[] = [];
  const journal: MemoryJournal = host.journal ?? new MemoryJournal();
  const call = async (outside: any) => {
    calls.push(outside);
    return host.call ? host.call(outside) : ok(outside.input);
  };
  const fullHost = { ...PLAIN_HOST, ...host, journal, call };
  const { result, stored } = await runUnstored({ program, input, host: fullHost, sandbox, catalog }, journal);
  if (result.output) result.output = await wholeValue(result.output, journal);
  const status = ({ success: 'success', error: 'failed', waiting: 'waiting' } as const)[result.status];
  const facts = { runId: 'run', version: 1, mode: 'live' as const, startedAt: 1, finishedAt: 2, status };
  const recorded = { ...stored, output: result.output, error: result.error, ...facts };
  return { ...result, calls, journal, recorded, statuses: result.trace.map((row) => row.status) };
}

/** Runs `body` for each case, as `given`, in the sandbox and in Node. */
export const expectAsInNode = async (body: string, cases: unknown[]) => {
  const mapping = `return input.cases.map((given) => { ${body} })`;
  const { output, error } = await run(
    documentOf([transform('a', mapping, { input: { cases: '{{ input.cases }}' } })]),
    { cases } as any,
  );
  const expected = JSON.parse(
    runInNewContext(`JSON.stringify((() => { ${mapping} })())`, {
      input: { cases },
      URL,
      URLSearchParams,
      TextEncoder,
      TextDecoder,
    }),
  );
  expect(error ?? output).toEqual(expected);
};
