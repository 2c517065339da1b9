import { describe, expect, test } from '@jest/globals';
import { documentOf } from '../support/documents.ts';
import { sendJson } from '../support/loopback.ts';
import { decide, runWhere } from '../support/runs.ts';
import { setPolicy } from '../support/settings.ts';
import { signIn } from '../support/sign-in.ts';
import { calls, ok, world } from './world.ts';

const typesOf = (events: any[]) => events.map(({ type }) => type).filter((type) => type !== 'text');

export function conversationCases() {
  describe('a conversation', () => {
    test('streams text while the model writes, begins again after a broken try, and remembers', async () => {
      const { model } = world;
      await ok(
        world.owner.post('/api/v1/skills', '---\nname: greeting\ndescription: How we greet.\n---\nSay hello.\n'),
      );
      const chat = await world.chat(world.owner);
      let finish: (text: string) => void;
      const whenSeen = new Promise<string>((resolve) => (finish = resolve));
      model.script({ text: 'A broken answer', breakOff: 'end' }, () => whenSeen);
      await chat.send('Hello {{ 1 + 1 }}');
      const events = await chat.until('end', ({ type }) => type === 'text' && finish('A whole answer'));
      const pieces = events.filter(({ type }) => type === 'text');
      expect(pieces[0]).toMatchObject({ first: true, text: expect.stringMatching(/^A/) });
      expect(events.slice(-2)).toMatchObject([
        { type: 'assistant', text: 'A whole answer' },
        { type: 'end', status: 'success' },
      ]);
      expect(model.chats[0].tools).toEqual([
        'task_get',
        'task_list',
        'knowledge_search',
        'document_list',
        'load_skill',
      ]);

      await chat.say('And then?');
      expect(
        model.chats
          .at(-1)
          .body.messages.slice(1)
          .map(({ content }) => content),
      ).toEqual(['Hello {{ 1 + 1 }}', 'A whole answer', 'And then?']);
      const whole = await ok(world.owner.get(chat.path));
      expect(whole).toMatchObject({ title: 'Hello {{ 1 + 1 }}', activeRunId: null, waiting: [], nextCursor: null });
      expect(whole.events.map(({ type }) => type)).toEqual(['user', 'assistant', 'end', 'user', 'assistant', 'end']);
      const { nextCursor } = await ok(world.owner.get(`${chat.path}?limit=4`));
      expect((await ok(world.owner.get(`${chat.path}?cursor=${nextCursor}`))).events).toEqual(whole.events.slice(4));
      expect((await world.owner.get(`${chat.path}/stream?after=${whole.lastEventId}`)).status).toBe(204);

      await ok(world.owner.delete(chat.path));
      expect((await world.owner.refused('get_run', { runId: chat.runId })).code).toBe('RUN_NOT_FOUND');
      await ok(world.owner.delete('/api/v1/skills/greeting'));
    });

    test("a member's chat, its runs, approvals and notices are hidden from the owner; the member decides", async () => {
      const { model } = world;
      // An owner who has begun no conversation of their own.
      const owner = await world.tale.addMember('owner');
      const person = await signIn(world.tale, owner.email);
      const send = { id: 'send', type: 'http.send', input: { method: 'POST', url: world.path('/private') } };
      await owner.deploy(documentOf('sender', [send]));
      const agent = await world.addAgent({ tools: ['automation.sender'] });
      const key = await world.tale.addMember('member');
      const member = await signIn(world.tale, key.email);
      expect((await member.patch(`${world.agents}/${agent.id}`, { tools: ['http'] })).status).toBe(403);
      const chat = await world.chat(member, agent.id);
      model.script(calls('automation_sender'), 'Sent.');
      await chat.send('Send it');
      const [called, { request }] = (await chat.until('waiting')).slice(-2);
      expect(called.toolCalls).toMatchObject([{ tool: 'automation.sender' }]);
      expect(request).toMatchObject({ kind: 'approval', type: 'http.send', canDecide: true });
      expect((await ok(member.get(chat.path))).waiting).toEqual([request]);
      expect((await member.post(`${chat.path}/messages`, { text: 'Hurry' })).body.code).toBe('CONVERSATION_BUSY');

      for (const path of [chat.path, `${chat.path}/stream`, `/api/v1/approvals/${request.id}`])
        expect((await person.get(path)).status).toBe(404);
      expect((await person.post(`/api/v1/approvals/${request.id}/decision`, { decision: 'approve' })).status).toBe(404);
      for (const runId of [chat.runId, request.runId]) {
        for (const tool of ['get_run', 'cancel_run'])
          expect((await owner.refused(tool, { runId })).code).toBe('RUN_NOT_FOUND');
      }
      const lists = ['runs', 'approvals', 'conversations', 'notifications', 'automations'].map((list) =>
        ok(person.get(`/api/v1/${list}`)),
      );
      const seen = JSON.stringify(await Promise.all([...lists, owner.call('get_automation_metrics')]));
      for (const hidden of [chat.runId, request.runId, request.id, 'system/conversation'])
        expect(seen).not.toContain(hidden);
      expect(await ok(member.get(`/api/v1/runs/${chat.runId}`))).toMatchObject({ kind: 'agent' });
      const replay = await member.post(`/api/v1/runs/${chat.runId}/replay`, { kind: 'again', mode: 'mock' });
      expect(replay.body.error).toContain("an agent's run");
      expect(request.runKind).toBe('automation');
      expect(JSON.stringify(await ok(member.get('/api/v1/notifications')))).toContain(request.id);
      expect((await key.post(`/api/v1/approvals/${request.id}/decision`, { decision: 'approve' })).status).toBe(403);

      await decide(member, chat.runId, 'approve');
      expect(typesOf(await chat.until('end')).slice(-3)).toEqual(['tool_result', 'assistant', 'end']);
      expect(world.outside.at('/private')).toHaveLength(1);
    });

    test('shows no secret of a tool call or its result, which the model gets whole', async () => {
      const { model, outside } = world;
      const token = 'granted-to-the-agent';
      const signInUrl = outside.on('/token', (_, response) => sendJson(response, { access_token: token, ttl: 60 }));
      const echoUrl = outside.on('/whoami', (_, response) => sendJson(response, { greeting: `Hello ${token}` }));
      const chat = await world.chat(world.owner, (await world.addAgent({ tools: ['http.get'] })).id);
      model.script(calls('http_get', { url: signInUrl }), calls('http_get', { url: `${echoUrl}?t=${token}` }), 'Done.');
      const streamed = await chat.say('Who am I?');
      expect(JSON.stringify(model.chats.at(-1).body)).toContain(`Hello ${token}`);
      expect(streamed.filter(({ type }) => type === 'tool_result').map(({ text }) => JSON.parse(text).body)).toEqual([
        { access_token: '[redacted]', ttl: 60 },
        { greeting: 'Hello [redacted]' },
      ]);
      const record = JSON.stringify(await ok(world.owner.get(`/api/v1/runs/${chat.runId}/record`)));
      expect(record).toContain('/whoami?t=[redacted]');
      expect(JSON.stringify([streamed, record, await ok(world.owner.get(chat.path))])).not.toContain(token);
    });

    test('an open stream says no more once its key is ended', async () => {
      const agent = await world.addAgent({ tools: ['http.send'] });
      const key = await world.tale.addMember('member');
      const chat = await world.chat(key, agent.id);
      world.model.script(calls('http_send', { method: 'POST', url: world.path('/unseen') }), 'Sent.');
      await chat.send('Send it');
      const streamed = chat.until('end', async ({ type }) => {
        if (type !== 'waiting') return;
        await ok(world.owner.delete(`/api/v1/members/${key.id}/api-keys/key_${key.id}`));
        await ok((await signIn(world.tale, key.email)).post(`${chat.path}/cancel`));
      });
      await expect(streamed).rejects.toThrow('The stream ended without end');
    });

    test('a tool that is taken away while its call waits is not called, and a cancelled call does not spoil the chat', async () => {
      const { person, model } = world;
      const agent = await world.addAgent({ tools: ['http.send'] });
      const chat = await world.chat(person, agent.id);
      const call = calls('http_send', { method: 'POST', url: world.path('/revoked') });
      model.script(call, call, 'I cannot.');
      await chat.send('Send it');
      await chat.until('waiting');
      await ok(person.post(`${chat.path}/cancel`));
      expect((await chat.until('end')).at(-1).status).toBe('cancelled');

      await chat.send('Send it after all');
      await chat.until('waiting');
      await ok(person.patch(`${world.agents}/${agent.id}`, { tools: [] }));
      await decide(person, chat.runId, 'approve');
      expect((await chat.until('end')).at(-1).status).toBe('success');
      expect(model.chats.at(-1).toolResults).toEqual([
        expect.stringContaining('stopped'),
        expect.stringContaining('no longer available'),
      ]);
      expect(world.outside.at('/revoked')).toEqual([]);

      model.script(calls('http_send'));
      expect((await chat.say('Again')).at(-1)).toMatchObject({
        status: 'failed',
        error: { reason: 'AGENT_TOOL_NOT_GRANTED' },
      });
    });

    test('a write in doubt is audited even if its agent is deleted meanwhile', async () => {
      const { person, model, outside } = world;
      const agent = await world.addAgent({ tools: ['http.send'] });
      const chat = await world.chat(person, agent.id);
      model.script(
        calls('http_send', { method: 'POST', url: outside.on('/cut', (_, response) => response.destroy()) }),
      );
      await chat.send('Send it');
      await decide(person, chat.runId, 'approve');
      await runWhere(world.owner, chat.runId, ({ waitingFor }) => waitingFor === 'in_doubt');
      await ok(person.delete(`${world.agents}/${agent.id}`));
      await decide(person, chat.runId, 'happened', { output: 'It arrived.' });
      expect((await chat.until('end')).at(-1).error.reason).toBe('AGENT_REMOVED');
      expect((await world.audited('agent.tool_called'))[0]).toMatchObject({
        subjectId: chat.runId,
        metadata: { type: 'http.send' },
      });
    });

    test('the data notice must be acknowledged, for each version', async () => {
      const { owner } = world;
      const chat = await world.chat(owner);
      const notice = { enabled: true, requireAcknowledgment: true, messages: { en: 'No patient data.' } };
      for (const version of [1, 2]) {
        await setPolicy(owner, 'data_classification_notice', { ...notice, version });
        expect(await ok(owner.get('/api/v1/data-notice'))).toEqual({ ...notice, version, acknowledged: false });
        expect((await owner.post(`${chat.path}/messages`, { text: 'Hi' })).body.code).toBe('NOTICE_NOT_ACKNOWLEDGED');
        expect((await owner.post('/api/v1/data-notice/acknowledgment', { version: 9 })).status).toBe(409);
        await ok(owner.post('/api/v1/data-notice/acknowledgment', { version }));
        expect((await chat.say('Hi')).at(-1).status).toBe('success');
      }
      await setPolicy(owner, 'data_classification_notice', { enabled: false });
    });

    test('the standard agent follows its policy, and nothing else changes it', async () => {
      const { owner, person, projectId } = world;
      const chat = await world.chat(owner);
      await setPolicy(owner, 'standard_agent', { instructions: 'Answer in French.' });
      await chat.say('Hi');
      expect(world.model.chats[0].system).toContain('Answer in French.');
      expect((await person.patch(`${world.agents}/standard`, { tools: ['http'] })).body.code).toBe(
        'PROJECT_AGENT_MANAGED',
      );
      const change = { kind: 'agent-tools', op: 'set', config: { projectId, agentId: 'standard', tools: [] } };
      expect((await owner.call('plan_settings', { changes: [change] })).changes[0].refusal.code).toBe(
        'PROJECT_AGENT_MANAGED',
      );
      await setPolicy(owner, 'standard_agent', { enabled: false });
      expect((await owner.post(`${chat.path}/messages`, { text: 'Hi' })).body.code).toBe('PROJECT_AGENT_NOT_FOUND');
      await setPolicy(owner, 'standard_agent', { enabled: true });
    });
  });
}
