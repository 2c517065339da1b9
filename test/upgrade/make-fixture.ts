// Freezes what a release stores and answers, in test/fixtures/releases/<version>. Give it a built checkout:
//   TALE_RELEASE=../tale-mcp-0.1.0 npm test -- --testMatch '**/make-fixture.ts'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from '@jest/globals';
import type { Client } from '../support/client.ts';
import { signIn } from '../support/sign-in.ts';
import { type Contents, fill } from './fill.ts';
import { finish, type Fixture, readPage, readRun, readStep, type RunRecord } from './observe.ts';
import { Outside } from './outside.ts';

const checkout = process.env.TALE_RELEASE;
const opened: { close(): unknown }[] = [];
afterAll(() => Promise.all(opened.map((each) => each.close())));

async function installRelease() {
  const outside = await Outside.start();
  const tale = await outside.installation({ embedded: true });
  tale.main = resolve(checkout, 'dist/src/main.js');
  opened.push(outside, tale);
  return { outside, tale };
}

/** Where the step may have something to show: whole, in each item and pass, and in its children. */
function placesIn({ nodeId: node, type, counts }: any) {
  const upTo = (length = 0) => Array.from({ length }, (_, index) => index);
  const callers = type === 'subautomation' ? [node, ...upTo(counts?.items).map((item) => `${node}[${item}]`)] : [];
  return [
    { node },
    ...upTo(counts?.items).map((item) => ({ node, item })),
    ...upTo(counts?.passes).map((pass) => ({ node, pass })),
    ...callers.map((caller) => ({ node: `${caller}/send` })),
  ];
}

async function readRecords(client: Client, runIds: string[]) {
  const records: Fixture['records'] = {};
  for (const runId of runIds) {
    const answer = await readRun(client, runId);
    const steps: RunRecord['steps'] = [];
    for (const at of answer.record.nodes.flatMap(placesIn)) {
      const step = await readStep(client, runId, at);
      if (step.node) steps.push({ at, answer: step });
    }
    records[runId] = { answer, steps };
  }
  return records;
}

async function readPages(client: Client, { projectId, agentId, taskId, conversationId, uploadId }: Contents) {
  const paths = [
    'credentials',
    'members',
    'automations/values/versions',
    `knowledge/documents/${uploadId}`,
    `projects/${projectId}/agents/${agentId}`,
    `tasks/${taskId}`,
    `conversations/${conversationId}`,
  ].map((path) => `/api/v1/${path}`);
  return Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await readPage(client, path)])));
}

test('make the fixture of a release', async () => {
  if (!checkout) throw new Error('Set TALE_RELEASE to a built checkout of the release.');
  const { version } = JSON.parse(readFileSync(resolve(checkout, 'package.json'), 'utf8'));
  const folder = `test/fixtures/releases/${version}`;
  mkdirSync(folder, { recursive: true });

  const { outside, tale } = await installRelease();
  await tale.serve();
  const contents = await fill(tale, outside);
  const readStates = () => tale.sql('SELECT id, status, epoch FROM runs ORDER BY id');
  const states = await readStates();
  const records = await readRecords(
    tale.owner,
    states.map(({ id }) => id),
  );
  const pages = await readPages(tale.owner, contents);
  expect(await tale.command(['backup', `${folder}/tale.backup`])).toMatchObject({ code: 0, stderr: '' });
  // On a slow machine, a held call or a short wait may have ended meanwhile.
  expect(await readStates()).toEqual(states);
  const callsBefore = outside.calls();
  await tale.server.stop('SIGKILL');

  const copy = await installRelease();
  // The first release held no runs, and has no such flag.
  const flags = version === '0.1.0' ? [] : ['--resume'];
  expect(await copy.tale.command(['restore', `${folder}/tale.backup`, ...flags])).toMatchObject({
    code: 0,
    stderr: '',
  });
  await copy.tale.serve();
  const finished = { ...(await finish(await signIn(copy.tale), contents)), calls: copy.outside.calls() };
  const fixture: Fixture = { ...contents, records, pages, callsBefore, finish: finished };
  writeFileSync(`${folder}/answers.json.gz`, gzipSync(JSON.stringify(fixture, null, 1)));
}, 300_000);
