// Every tool and reading route, the main writes and the light commands, on a small installation and a large one.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { MAIN, MCP_PATH, scratchFolder } from '../../scripts/support/tale-server.mjs';
import { exchange, requestOf, toolCall } from '../harness/http.mjs';
import { timed } from '../harness/load.mjs';
import { pathIn, TOOL_ARGUMENTS, WRITING_ROUTES } from '../wide/calls.mjs';
import { seededScene } from '../wide/seed.mjs';

const SMALL = { runs: 1000, automations: 100, projects: 10, versions: 20, approvals: 10, items: 100, tasks: 100 };
const LARGE = {
  runs: 1_000_000,
  automations: 1000,
  projects: 200,
  versions: 2000,
  approvals: 1000,
  items: 10_000,
  tasks: 10_000,
};
const TRIES = 3;
const TOO_SLOW_TO_REPEAT_MS = 1500;
const SHOWN = 30;

/** The reason why an answer is no success, if it is none. */
function refusalIn({ status, bytes }, isTool) {
  if (status >= 300) return `status ${status}`;
  if (!isTool) return undefined;
  const { error, result } = JSON.parse(bytes);
  return error?.message ?? (result.isError ? JSON.parse(result.content[0].text).code : undefined);
}

/** A call prepares an operation for a scene and a caller. The operation gives its refusal, if any. */
function toolCallOf(label) {
  return async (scene, { key }) => {
    const body = toolCall(label.split(' ')[0], (await TOOL_ARGUMENTS[label]?.(scene)) ?? {});
    return async () => refusalIn(await exchange(requestOf(scene.tale.url + MCP_PATH, { body, headers: key })), true);
  };
}

function routeCallOf(label) {
  const [method, template] = label.split(' ');
  return (scene, { session, key }) => {
    const path = pathIn(scene, template);
    if (!path) return () => 'nothing seeded for it';
    const body = WRITING_ROUTES[label]?.();
    const send = async (headers) =>
      refusalIn(await exchange(requestOf(scene.tale.url + path, { method, body, headers })));
    if (path === '/metrics') return () => send({ authorization: `Bearer ${scene.metricsToken}` });
    return async () => (await send(key)) && send(session);
  };
}

function commandCallOf(argumentsIn) {
  return (scene) => {
    const args = [MAIN, ...argumentsIn(scene)];
    return () =>
      promisify(execFile)(process.execPath, args, { env: scene.tale.env }).then(
        () => undefined,
        ({ code }) => `exit code ${code}`,
      );
  };
}

function documentFile({ automation }) {
  const file = join(scratchFolder(), 'automation.json');
  writeFileSync(file, JSON.stringify(automation));
  return file;
}

const COMMANDS = {
  'tale-mcp --help': () => ['--help'],
  'tale-mcp validate': (scene) => ['validate', documentFile(scene)],
  'tale-mcp test': (scene) => ['test', documentFile(scene)],
  'tale-mcp schema': () => ['schema'],
  'tale-mcp openapi': () => ['openapi', join(scratchFolder(), 'openapi.json')],
  'tale-mcp audit verify': () => ['audit', 'verify'],
  'tale-mcp create-key': ({ tale }) => ['create-key', tale.owner.email],
};

async function listCalls({ tale }) {
  const { result } = await tale.rest(MCP_PATH, { body: { jsonrpc: '2.0', id: 1, method: 'tools/list' } });
  const tools = new Set([...result.tools.map(({ name }) => name), ...Object.keys(TOOL_ARGUMENTS)]);
  const { paths } = await tale.rest('/api/v1/openapi.json');
  const reads = Object.keys(paths).filter((path) => paths[path].get);
  const isStream = (path) => JSON.stringify(paths[path].get.responses).includes('text/event-stream');
  const routes = new Set([...reads.map((path) => `GET ${path}`), 'GET /metrics', ...Object.keys(WRITING_ROUTES)]);
  const streams = new Set(reads.filter(isStream).map((path) => `GET ${path}`));
  return [
    ...[...routes].map((label) => [label, streams.has(label) ? () => () => 'a stream' : routeCallOf(label)]),
    ...[...tools].map((label) => [label, toolCallOf(label)]),
    ...Object.entries(COMMANDS).map(([label, argumentsIn]) => [label, commandCallOf(argumentsIn)]),
  ];
}

/** The median time, or the refusal. */
async function timeCall(prepare, scene, who) {
  const times = [];
  while (times.length < TRIES && !(times[0] > TOO_SLOW_TO_REPEAT_MS)) {
    const operation = await prepare(scene, scene.callers[who]);
    let refusal;
    times.push(await timed(async () => (refusal = await operation())));
    if (refusal) return { refusal };
  }
  return { ms: times.sort((a, b) => a - b)[Math.floor(times.length / 2)] };
}

export default async function wide(bench) {
  const outside = await bench.outside();
  const largeSize = Object.fromEntries(Object.entries(LARGE).map(([thing, count]) => [thing, bench.size(count)]));
  const [small, large] = await Promise.all([SMALL, largeSize].map((size) => seededScene(bench, outside, size)));
  const measured = [];
  const untimed = [];
  for (const [label, prepare] of await listCalls(small)) {
    for (const who of label in COMMANDS ? ['owner'] : ['owner', 'member']) {
      const [onSmall, onLarge] = [await timeCall(prepare, small, who), await timeCall(prepare, large, who)];
      const refusal = onSmall.refusal ?? onLarge.refusal;
      if (!refusal) measured.push({ name: `${label}, as ${who}`, smallMs: onSmall.ms, largeMs: onLarge.ms });
      else if (who === 'owner' || !/403|FORBIDDEN/.test(refusal))
        untimed.push(`${label}, as ${who}: ${String(refusal)}`);
      if (refusal) break;
    }
  }
  bench.report.figure('calls timed', measured.length, '');
  for (const { name, smallMs, largeMs } of measured.sort((a, b) => b.largeMs - a.largeMs).slice(0, SHOWN)) {
    bench.report.figure(name, largeMs, ` ms (small: ${smallMs.toFixed(1)} ms)`);
  }
  console.log(
    ['\nNot timed, besides other writes and commands and what a member may not do:', ...untimed].join('\n- '),
  );
}
