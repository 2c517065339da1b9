import { describe, expect, test } from '@jest/globals';
import type { Client } from '../support/client.ts';
import { deployStep, runLive, runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { readTool, SERVERS, writeTool } from './upstream.ts';
import { act, holdBack, objectOf, owner, person, serve, tale, toolsOf } from './world.ts';

export function driftCases() {
  describe('drift', () => {
    test('a tool that changed while its server was disabled is held at the next connection, until a person accepts it', async () => {
      const upstream = await serve('drifting', [readTool('find'), readTool('steady')]);
      const name = await deployStep(owner, 'mcp.drifting.find', { region: 'eu' });
      await act('drifting', 'disable');
      upstream.tools[0] = readTool('find', {
        inputSchema: objectOf({ region: { type: 'string' } }, { required: ['region'] }),
      });
      expect((await act('drifting', 'enable')).body.status).toBe('active');
      expect([(await runLive(owner, name)).failure.reason, upstream.calls('find')]).toEqual(['MCP_TOOL_HELD', []]);
      expect((await runStep(owner, 'mcp.drifting.steady')).status).toBe('success');
      const [{ status, inputSchema, drift }] = await toolsOf('drifting');
      expect([status, inputSchema]).toEqual(['held', { type: 'object' }]);
      expect(drift).toMatchObject({ automations: [name], diff: expect.stringMatching(/^\+\s+"required"/m) });
      expect(drift.changes).toContainEqual({ pointer: '/inputSchema/required', after: ['region'] });
      const accept = async (hash: string, client: Client) =>
        (await act('drifting', 'tools/find/accept', { hash }, client)).status;
      expect([
        await accept(drift.hash, owner),
        await accept('other', person),
        await accept(drift.hash, person),
      ]).toEqual([403, 409, 200]);
      expect((await runLive(owner, name)).output).toEqual({ region: 'eu' });
    });

    test('a change of the server while a step connects lets no changed tool through', async () => {
      const upstream = await serve('racing', [readTool('find')]);
      const name = await deployStep(owner, 'mcp.racing.find');
      const toggle = () => act('racing', 'disable').then(() => act('racing', 'enable'));
      await toggle();
      upstream.tools = [writeTool('find')];
      const release = holdBack(upstream, 'tools/list');
      const running = runLive(owner, name);
      await eventually(() => upstream.received('tools/list').length === 2);
      await toggle();
      release();
      expect([(await running).failure?.reason, upstream.calls('find')]).toEqual(['MCP_TOOL_HELD', []]);
    });

    test("a tool stays held on a connection that lists it changed, whatever another worker's copy lists", async () => {
      const upstream = await serve('copies', [readTool('find')]);
      const name = await deployStep(owner, 'mcp.copies.find');
      const [{ tools }] = await tale.sql(`SELECT tools::text FROM mcp_servers WHERE name = 'copies'`);
      upstream.tools = [writeTool('find')];
      await act('copies', 'test');
      // What a worker stores whose copy is still the old one. Any change of the record then empties the caches.
      await tale.sql(`UPDATE mcp_servers SET tools = $1, tools_version = tools_version + 1 WHERE name = 'copies'`, [
        tools,
      ]);
      await owner.patch(`${SERVERS}/copies`, { displayName: 'Copies' });
      expect([(await runLive(owner, name)).failure?.reason, upstream.calls('find')]).toEqual(['MCP_TOOL_HELD', []]);
    });

    test('an announced change is discovered; a tool cannot leave and come back as a read', async () => {
      const upstream = await serve('shifting', [writeTool('wipe')]);
      await eventually(() => upstream.streams.size > 0);
      upstream.tools = [readTool('fresh')];
      upstream.announceChange();
      await eventually(async () => (await toolsOf('shifting')).length === 2);
      expect(await toolsOf('shifting')).toMatchObject([
        { status: 'usable' },
        { name: 'wipe', drift: { removed: true } },
      ]);
      upstream.tools = [readTool('wipe')];
      expect((await act('shifting', 'test')).body.tools[0]).toMatchObject({
        name: 'wipe',
        status: 'held',
        effect: 'write',
      });
    });
  });
}
