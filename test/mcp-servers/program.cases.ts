import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { secretsInEnv } from '../../src/mcp-servers/connection/env-secrets.js';
import type { Client } from '../support/client.ts';
import { decide, ended, pendingOf } from '../support/runs.ts';
import { signIn } from '../support/sign-in.ts';
import { deployStep, everythingKept, runLive, runStep } from '../support/steps.ts';
import { eventually } from '../support/wait.ts';
import { discovered, readTool, register, SERVERS } from './upstream.ts';
import { act, owner, person, SECRET_ARGS, serve, tale, WRAPPED } from './world.ts';

export function programCases() {
  describe('programs', () => {
    const pidFile = () => join(tale.folder, 'pids');
    const recorded = () => readFileSync(pidFile(), 'utf8').trim().split('\n');
    const running = () => {
      // On a busy machine an id soon passes to another program. One that has ended shows no arguments.
      const rows = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], { maxBuffer: Infinity })
        .toString()
        .split('\n');
      const ours = rows.filter((row) => /untidy-server|sleep 300/.test(row)).map((row) => String(parseInt(row)));
      return recorded().filter((pid) => ours.includes(pid));
    };

    const startUntidy = (env: object = {}) =>
      register(owner, 'untidy', { ...WRAPPED, env: { PID_FILE: pidFile(), SHOP_TOKEN: 'token-of-the-shop', ...env } });

    afterEach(async () => {
      if ((await owner.delete(`${SERVERS}/untidy?force=true`)).status === 404) return;
      await eventually(() => running().length === 0);
      rmSync(pidFile());
    });

    test('of its variables, the secrets are struck out of its answers, and only they', () => {
      const plain = {
        JIRA_PROJECT_KEY: 'SHOP',
        USE_AUTH: 'true',
        TOKEN_LIMIT: '4096',
        TOKEN_FILE: '/etc/shop/token',
        REGION: 'eu-central-north',
      };
      expect(secretsInEnv(plain)).toEqual([]);
      const secret = { DB_PASS: 'pass', API_KEY_2: 'the-second-of-two', SECRET_KEY_BASE: 'base-of-all-keys' };
      expect(secretsInEnv(secret)).toEqual(Object.values(secret));
      const token = 'ntn_0123456789abcdef';
      expect(secretsInEnv({ MCP_HEADERS: `{"Authorization": "Bearer ${token}"}` })).toContain(token);
    });

    test('a variable that is entered leaves the others, and null removes one', async () => {
      await startUntidy();
      const namesAfter = async (env: object) => {
        await owner.patch(`${SERVERS}/untidy`, { env });
        return (await discovered(owner, 'untidy')).envNames;
      };
      expect(await namesAfter({ REGION: 'north', SHOP_TOKEN: null })).toEqual(['PID_FILE', 'REGION']);
    });

    test('secrets in its arguments reach it, and are neither shown, echoed nor kept in clear', async () => {
      const entered = { ...WRAPPED, args: [...WRAPPED.args, ...SECRET_ARGS], env: { PID_FILE: pidFile() } };
      const shown = SECRET_ARGS.map((arg) => arg.replace(/\w+-secret/, '[redacted]'));
      const { args } = await register(owner, 'untidy', entered);
      expect(args).toEqual([...WRAPPED.args, ...shown]);
      expect((await owner.patch(`${SERVERS}/untidy`, { args })).body).toMatchObject({ envNames: ['PID_FILE'] });
      expect((await owner.patch(`${SERVERS}/untidy`, { args: [...args, '-v'] })).status).toBe(400);
      expect((await runStep(owner, 'mcp.untidy.where')).output.args).toEqual(shown);
      expect(execFileSync('ps', ['-ww', '-o', 'args=', '-p', recorded().at(-1)]).toString()).toContain('first-secret');
      expect((await runStep(owner, 'mcp.untidy.crash')).failure.message).toContain('It wrote: edacted]...');
      expect(await everythingKept(tale)).not.toMatch(/(first|second|third|fourth|fifth)-secret/);
    });

    test('enabling and disabling thirty times leaves none of its processes, running or in memory', async () => {
      await startUntidy();
      const name = await deployStep(owner, 'mcp.untidy.where');
      for (let round = 0; round < 30; round++) {
        await act('untidy', 'enable');
        expect((await runLive(owner, name)).status).toBe('success');
        await act('untidy', 'disable');
      }
      expect(recorded()).toHaveLength(90);
      await eventually(() => running().length === 0);
      await eventually(() => {
        tale.server.child.kill('SIGUSR2');
        expect(tale.server.stdout).toMatch(/Kept 0 of \d\d+ processes/);
        return true;
      });
    });

    test('one that crashes says why, without its secrets, and is started again', async () => {
      expect(await startUntidy({ STRICT: '1' })).toMatchObject({
        status: 'active',
        envNames: ['PID_FILE', 'SHOP_TOKEN', 'STRICT'],
      });
      const { failure } = await runStep(owner, 'mcp.untidy.crash');
      expect(failure.message).toBe(
        'The program ended (exit code 3). It wrote: Fatal: the token [redacted] is not valid',
      );
      expect((await runStep(owner, 'mcp.untidy.where')).status).toBe('success');
      expect(await everythingKept(tale)).not.toContain('token-of-the-shop');
    });

    test('a killed worker leaves no program behind, and a call that needs approval is made once after it', async () => {
      await startUntidy();
      const upstream = await serve('billing', [readTool('refund')]);
      const flag = async (requiresApproval: boolean, client: Client) =>
        (await client.patch(`${SERVERS}/billing/tools/refund`, { requiresApproval })).status;
      expect(await flag(true, owner)).toBe(200);
      const { runId, waitingFor } = await runStep(owner, 'mcp.billing.refund', { amount: 40 });
      expect([waitingFor, running().length]).toEqual(['approval', 3]);
      await tale.restart('SIGKILL');
      await eventually(() => running().length === 0);
      expect(await pendingOf(person, runId)).toMatchObject({ input: { amount: 40 } });
      expect(upstream.calls('refund')).toEqual([]);
      const { id } = await decide(person, runId, 'approve');
      await person.post(`/api/v1/approvals/${id}/decision`, { decision: 'approve' });
      const { status, detail } = await ended(owner, runId);
      expect([status, detail]).toEqual(['success', undefined]);
      expect(upstream.calls('refund')).toMatchObject([{ params: { arguments: { amount: 40 } } }]);
      expect((await owner.delete(`${SERVERS}/billing?force=true`)).status).toBe(403);
      const developer = await signIn(tale, (await tale.addMember('developer')).email);
      expect([await flag(false, owner), await flag(false, developer), await flag(false, person)]).toEqual([
        403, 403, 200,
      ]);
    });
  });
}
