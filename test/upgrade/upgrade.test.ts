import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Client, ok } from '../support/client.ts';
import type { Installation } from '../support/installation.ts';
import { Program } from '../support/processes.ts';
import { ended, runWhere, startRun } from '../support/runs.ts';
import { signIn } from '../support/sign-in.ts';
import { eventually } from '../support/wait.ts';
import { KEYED_START } from './fill.ts';
import { finish, type Fixture, readPage, readRun, readStep, type RunRecord } from './observe.ts';
import { type Call, nameOf, Outside } from './outside.ts';

const RELEASES = fileURLToPath(new URL('../fixtures/releases', import.meta.url));
const LOAD_UNMIGRATED = fileURLToPath(new URL('programs/load-unmigrated.mjs', import.meta.url));

/** Nothing but time or a worker was missing, so these go on as soon as a server starts. */
const MOVING = ['sleep', 'retry', 'cut write', 'cut read', 'cut model call'];

const RESTORED = 'restored from its backup';
const WAYS = {
  [RESTORED]: async (tale: Installation, backup: string) => {
    expect(await tale.command(['restore', backup])).toMatchObject({ code: 0, stderr: '' });
  },
  'upgraded in place': async (tale: Installation, backup: string) => {
    await new Program(process.execPath, [LOAD_UNMIGRATED, backup], tale.env).succeeded();
  },
};

/** What stays true of a run that has gone on since. */
function finishedPartOf({ answer, steps }: RunRecord): RunRecord {
  const { id, name, version, input, startedAt } = answer.run;
  return {
    answer: { run: { id, name, version, input, startedAt } },
    steps: steps.filter((step) => step.answer.node.status === 'succeeded'),
  };
}

/** What a run shows once it is held: all that it did, and another wait. */
function heldFormOf({ answer, steps }: RunRecord): RunRecord {
  const { detail: _detail, resumesAt: _resumesAt, needsPerson: _needsPerson, ask: _ask, ...run } = answer.run;
  return { answer: { ...answer, run: { ...run, waitingFor: 'restore' } }, steps };
}

/** A child that starts after the backup has a new id, and so new keys. */
const comparable = (calls: Call[]) =>
  calls.map((call) => (call.to === '/part' ? nameOf(call) : `${nameOf(call)} ${call.key}`));

describe.each(readdirSync(RELEASES))('what release %s stored', (release) => {
  const fixture: Fixture = JSON.parse(gunzipSync(readFileSync(`${RELEASES}/${release}/answers.json.gz`)).toString());
  const labels = Object.fromEntries(
    Object.entries({ ...fixture.finished, ...fixture.unfinished }).map(([label, runId]) => [runId, label]),
  );

  describe.each(Object.keys(WAYS))('%s', (way) => {
    let outside: Outside;
    let tale: Installation;
    let owner: Client;
    let person: Client;
    let records: Record<string, RunRecord>;
    let pages: Fixture['pages'];
    let callsWhileHeld: Call[];
    let finished: Fixture['finish'];

    // All is read before any run is finished, and each test looks at a part of it.
    beforeAll(async () => {
      outside = await Outside.start();
      tale = await outside.installation();
      await WAYS[way](tale, `${RELEASES}/${release}/tale.backup`);
      await tale.serve();
      [owner, person] = [tale.owner, await signIn(tale)];
      [records, pages] = [{}, {}];
      for (const [runId, { steps }] of Object.entries(fixture.records)) {
        const read = steps.map(async ({ at }) => ({ at, answer: await readStep(owner, runId, at) }));
        records[runId] = { steps: await Promise.all(read), answer: await readRun(owner, runId) };
      }
      for (const path of Object.keys(fixture.pages)) pages[path] = await readPage(owner, path);
      callsWhileHeld = outside.calls();
      if (way === RESTORED) await ok(person.post('/api/v1/held-runs/decision', { decision: 'release' }));
      finished = { ...(await finish(person, fixture)), calls: outside.calls() };
    }, 240_000);
    afterAll(() => tale.close().finally(() => outside.close()));

    // An answer may gain fields, and may not lose or change one.
    test.each(
      Object.entries(fixture.records).map(([id, { answer }]) => [labels[id] ?? `child ${answer.run.name}`, id]),
    )('the run "%s" reads as it did', (label, runId) => {
      const stored = fixture.records[runId];
      const isHeld = way === RESTORED && stored.answer.run.status === 'waiting';
      const { answer, steps } = isHeld ? heldFormOf(stored) : MOVING.includes(label) ? finishedPartOf(stored) : stored;
      // The release left out the writes that were in doubt, and those of children that had not ended.
      const { effects, finishedAt } = answer.run;
      const run = effects && !finishedAt ? { ...answer.run, effects: expect.arrayContaining(effects) } : answer.run;
      expect(records[runId].answer).toMatchObject({ ...answer, run });
      for (const step of steps) expect(records[runId].steps[stored.steps.indexOf(step)]).toMatchObject(step);
    });

    test('the writes that it had not listed are listed', () => {
      const lastEffectOf = (label: string) => records[fixture.unfinished[label]].answer.run.effects.at(-1);
      expect(lastEffectOf('doubt')).toMatchObject({ node: 'send', outcome: 'unknown' });
      expect(lastEffectOf('grandchildren')).toMatchObject({ node: 'inner/each/send', item: 1 });
    });

    if (way === RESTORED)
      test('nothing is sent before the runs are released', () => expect(callsWhileHeld).toEqual([]));

    test('its credential, people, versions, upload, agent, task and conversation read as they did', () => {
      for (const { waiting } of Object.values<any>(pages))
        if (way === RESTORED && waiting) expect(waiting.pop().kind).toBe('restore');
      expect(pages).toMatchObject(fixture.pages);
    });

    test.each(Object.keys(fixture.finish.endings))('the run "%s" ends as the release ended it', (label) => {
      expect(finished.endings[label]).toMatchObject({ ...fixture.finish.endings[label], status: 'success' });
    });

    test('people are asked what the release asked, and nothing twice', () => {
      expect(finished.asked).toEqual(fixture.finish.asked);
    });

    test('what was left is sent once, with the same keys, and no finished write is sent again', () => {
      expect(comparable(finished.calls)).toEqual(comparable(fixture.finish.calls));
      const identity = (call: Call) => call.key ?? nameOf(call);
      const before = new Set(fixture.callsBefore.map(identity));
      const repeated = finished.calls.filter((call) => before.has(identity(call))).map(nameOf);
      // A read and a model call that were cut off, a write that a person resent, and one that had been refused.
      expect(repeated).toEqual([
        '/cut-read null',
        '/loop {"n":2}',
        '/retry {}',
        expect.stringMatching(/^model .*slow/),
      ]);
    });

    test('a long sleep goes on sleeping', async () => {
      const runId = fixture.unfinished['long sleep'];
      const run = await runWhere(owner, runId, ({ waitingFor }) => waitingFor === 'sleep');
      expect(run.resumesAt).toBe(fixture.records[runId].answer.run.resumesAt);
    });

    test("the agents' answers reach their task and their conversation", async () => {
      const { comments } = await ok(owner.get(`/api/v1/tasks/${fixture.taskId}/comments`));
      expect(comments).toMatchObject([{ body: expect.stringContaining('Settled task') }]);
      const { events } = await ok(person.get(`/api/v1/conversations/${fixture.conversationId}`));
      expect(events.slice(-2)).toMatchObject([
        { text: expect.stringContaining('Settled chat') },
        { status: 'success' },
      ]);
    });

    test('a new run uses the credential, server, upload, model, position and child', async () => {
      const { output } = await ended(owner, await startRun(owner, 'everything', { customer: 'second' }));
      expect(output).toEqual({ ...fixture.records[fixture.finished.everything].answer.run.output, count: 1 });
    });

    test.each([{ kind: 'from', from: 'total' }, { kind: 'failed' }])(
      'a failed run is replayed without its write: %j',
      async (how) => {
        const request = { runId: fixture.finished.failed, ...how, version: 'deployed' };
        const { runId } = await owner.call('replay_run', { ...request, confirm: true });
        expect([(await ended(owner, runId)).output, outside.shop.count('/fragile')]).toEqual([{ total: 14 }, 0]);
      },
    );

    test('its keys, idempotency key and audit chain hold', async () => {
      const statusWith = async (key: string) => (await tale.clientWithKey(key).get('/api/v1/runs')).status;
      expect([await statusWith(fixture.keys.kept), await statusWith(fixture.keys.revoked)]).toEqual([200, 401]);
      expect(await owner.call('start_run', KEYED_START)).toMatchObject({
        runId: fixture.finished.keyed,
        duplicate: true,
      });
      expect((await ok(owner.get('/api/v1/audit/verify'))).problem ?? null).toBeNull();
    });

    test('its webhook, event trigger and schedule start runs', async () => {
      const { runId } = await ok(new Client(tale.server.url).post(fixture.webhookPath, { order: 9 }));
      expect((await ended(owner, runId)).output).toEqual({ trigger: 'webhook', payload: { order: 9 } });
      const successes = async (name: string) => (await owner.call('list_runs', { name, statuses: ['success'] })).runs;
      await ok(owner.post(`/api/v1/projects/${fixture.projectId}/tasks`, { title: 'Another' }));
      await eventually(async () => (await successes('on-event')).length === 2);
      await tale.sql('UPDATE triggers SET next_run_at = now() WHERE next_run_at IS NOT NULL');
      await eventually(async () => (await successes('on-schedule')).length >= 2);
    });
  });
});
