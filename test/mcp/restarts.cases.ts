import { expect, test } from '@jest/globals';
import { chain } from '../support/documents.ts';
import { onServers } from '../support/installation.ts';
import { eventually } from '../support/wait.ts';
import { CONTRACT } from './contract.ts';
import { sampleArguments } from './samples.ts';
import { FOREIGN_ORIGIN } from './transport.cases.ts';
import { listTools, MCP, message, type Served } from './wire.ts';

const OTHER_SETTINGS = { TALE_MCP_ORIGIN_ENFORCE: 'false', TALE_RATE_LIMIT_SCALE: '1' };

export function restartCases(tale: Served) {
  async function useOtherSettings() {
    if (!tale().server.env.TALE_MCP_ORIGIN_ENFORCE) await tale().restart('SIGTERM', OTHER_SETTINGS);
  }

  test('a client carries on across processes and a restart, with no new handshake', async () => {
    const first = (await tale().addMember('developer')).with({ 'mcp-protocol-version': '2025-11-25' });
    // Only real servers can be shared by two processes.
    const second = onServers ? first.at((await tale().serve('api')).url) : first;
    const name = 'travelling';
    await first.rpc('initialize', { protocolVersion: '2025-11-25' });
    await second.call('save_automation', { automation: chain(name, 2) });
    await first.call('deploy_automation', { name, version: 1 });
    const start = { name, input: { n: 0 }, idempotencyKey: 'once' };
    const { runId } = await second.call('start_run', start);
    await second.call('run_deployed', { name, input: { n: 1 } });
    const { nextCursor } = await first.call('list_runs', { name, limit: 1 });

    await tale().restart('SIGTERM', OTHER_SETTINGS);

    expect(await first.call('start_run', start)).toMatchObject({ runId, duplicate: true });
    expect((await second.call('list_runs', { name, cursor: nextCursor })).runs).toMatchObject([{ runId }]);
    expect((await second.call('get_run', { runId, waitMs: 30_000 })).run.output).toEqual({ n: 2 });
    await first.deploy(chain(name, 3));
    expect(await second.call('run_deployed', { name, input: { n: 0 } })).toMatchObject({
      version: 2,
      output: { n: 3 },
    });
  });

  test('with enforcement off, a foreign origin is only logged', async () => {
    await useOtherSettings();
    expect((await tale().owner.post(MCP, message('ping'), { origin: FOREIGN_ORIGIN })).status).toBe(200);
    await eventually(() => tale().server.output.includes(FOREIGN_ORIGIN));
  });

  test('with the execute budget spent, exactly the tools that execute say when to come back', async () => {
    await useOtherSettings();
    const owner = await tale().addMember('owner', 'thrifty');
    const samples = await sampleArguments(owner);
    const attempt = async (name: string) => (await owner.attempt(name, samples[name])).answer;
    await Promise.all(Array.from({ length: 40 }, () => owner.attempt('start_run', { name: 'absent' })));
    for (const { name } of await listTools(owner)) {
      let answer = await attempt(name);
      // The budget refills meanwhile, by one call every three seconds.
      for (let tries = 0; CONTRACT[name].executes && answer.code !== 'RATE_LIMITED' && tries < 10; tries++)
        answer = await attempt(name);
      expect([name, answer.code === 'RATE_LIMITED' && answer.data.retryAfterMs > 0]).toEqual([
        name,
        CONTRACT[name].executes,
      ]);
    }
  });
}
