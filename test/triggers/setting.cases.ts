import { beforeAll, describe, expect, test } from '@jest/globals';
import { YEARLY } from '../support/documents.ts';
import { owner, tale, transform, triggerOf } from './world.ts';

export function settingCases() {
  describe('setting a trigger', () => {
    beforeAll(() => owner.call('save_automation', { automation: transform('set/draft') }));
    const set = (trigger: object) => owner.call('set_trigger', { name: 'set/draft', trigger });

    test('the answer names the zone and five firings, and reads show what was written', async () => {
      // Half a day away, so that it does not fire while these tests compare it.
      const utcHour = (new Date().getUTCHours() + 12) % 24;
      const trigger = {
        kind: 'schedule',
        cron: `0 ${(utcHour + 9) % 24} * * *`,
        timezone: 'Asia/Tokyo',
        input: { team: 'ops' },
      };
      const answer = await set(trigger);
      expect(answer).toMatchObject({ ok: true, deployed: false, timezone: 'Asia/Tokyo', warnings: [] });
      expect(answer.nextRuns.map((at: number) => at % 86_400_000)).toEqual(Array(5).fill(utcHour * 3_600_000));
      const read = await triggerOf('set/draft');
      expect(read).toMatchObject({
        ...trigger,
        enabled: true,
        catchUp: 'latest',
        hasToken: false,
        nextRunAt: answer.nextRuns[0],
      });
      expect((await owner.call('get_automation', { name: 'set/draft' })).trigger).toEqual(read);
      const overRest = await owner.get('/api/v1/automations/set__draft/triggers');
      expect(overRest.body).toEqual({ name: 'set/draft', triggers: [read], nextRuns: answer.nextRuns });
      const [{ metadata }] = await tale.sql(
        `SELECT metadata FROM audit_events WHERE action = 'automation.trigger_set'`,
      );
      expect(metadata).toMatchObject({ via: 'mcp', tool: 'set_trigger', kind: 'schedule' });
    });

    const daily = { frequency: 'daily', times: ['09:00'] };
    const noTime = { frequency: 'hourly', interval: 12, window: { weekdays: [1], hours: { from: 1, to: 2 } } };
    test.each([
      [{ cron: '0 9 * *' }, 'cron: Must have five fields'],
      [{ cron: '0 0 9 * * *' }, 'cron: Must have five fields'],
      [{ cron: '61 9 * * *' }, '61'],
      [{ cron: 'H 9 * * THU' }, 'random'],
      [{ cron: '0 0 30 2 *' }, 'cron: Never fires'],
      [{ cron: '0 0 31 2,4 *' }, 'cron: Never fires'],
      [{ cron: '0 9 * * *', timezone: 'Zurich' }, 'Europe/Zurich'],
      [{ cron: '0 9 * * *', timezone: 'BST' }, 'timezone: '],
      [{ cron: '0 9 * * *', startDate: '2027-01-01' }, 'startDate: Only for repeat'],
      [{ cron: '0 9 * * *', repeat: daily }, 'either cron or repeat'],
      [{}, 'either cron or repeat'],
      [{ repeat: daily }, 'timezone: Required'],
      [{ repeat: daily, timezone: 'UTC', startDate: '2027-02-30' }, 'startDate: '],
      [{ repeat: noTime, timezone: 'UTC' }, 'Never fires'],
      [{ cron: '0 9 * * *', input: { firedAt: 1 } }, 'input.firedAt: '],
      [{ cron: '0 9 * * *', input: { text: 'é'.repeat(9000) } }, 'input: Must be at most'],
      [{ cron: '0 9 * * *', input: { apiKey: 'a1B2c3D4e5F6g7H8i9J0' } }, 'input.apiKey: Looks like'],
    ])('refusal %# names its cause and keeps the old trigger', async (fields, cause) => {
      const before = await triggerOf('set/draft');
      const refusal = await owner.refused('set_trigger', {
        name: 'set/draft',
        trigger: { kind: 'schedule', ...fields },
      });
      expect(refusal).toMatchObject({ code: 'AUTOMATION_TRIGGER_INVALID', error: expect.stringContaining(cause) });
      expect(await triggerOf('set/draft')).toEqual(before);
    });

    test("another kind's field is an invalid argument", async () => {
      const { data } = await owner.refused('set_trigger', {
        name: 'set/draft',
        trigger: { kind: 'webhook', cron: '* * * * *' },
      });
      expect(data.issues).toMatchObject([{ path: 'trigger.cron' }]);
    });

    test.each([
      [{ kind: 'schedule', cron: '0 9 1 * MON' }, 'TRIGGER_CRON_DAY_FIELDS'],
      [{ kind: 'webhook', input: { list: ['{{ input.x }}'] } }, 'TRIGGER_INPUT_NOT_TEMPLATED'],
      [{ kind: 'event', event: 'task.creatd' }, 'EVENT_UNKNOWN'],
    ])('%j is stored with the warning %s', async (trigger, code) => {
      expect((await set(trigger)).warnings).toMatchObject([{ code }]);
    });

    const needs = (properties: object) => ({ type: 'object', properties, required: Object.keys(properties) });
    test.each([
      [YEARLY, needs({ city: { type: 'string' } }), true],
      [{ ...YEARLY, input: { city: 'Bern' } }, needs({ city: { type: 'string' } }), false],
      [{ kind: 'webhook' }, needs({ payload: needs({ order: {} }) }), false],
      [{ kind: 'webhook' }, { ...needs({ payload: {} }), additionalProperties: false }, true],
      [{ kind: 'event', event: 'task.created' }, needs({ payload: needs({ projectId: { const: 'proj_1' } }) }), false],
      [{ kind: 'event', event: 'task.created' }, needs({ payload: needs({ title: {} }) }), true],
    ])('validation compares %j with the inputs %j', async (trigger, inputs, isMismatch) => {
      await set(trigger);
      const { warnings } = await owner.call('validate_automation', {
        automation: transform('set/draft', undefined, { inputs }),
      });
      expect(warnings.some(({ code }: any) => code === 'TRIGGER_INPUT_MISMATCH')).toBe(isMismatch);
    });

    test('editors read but do not write, and another organization sees nothing', async () => {
      const [editor, stranger] = [await tale.addMember('editor'), await tale.addMember('owner', 'other')];
      expect(await triggerOf('set/draft', editor)).toMatchObject({ name: 'set/draft' });
      expect((await editor.refused('delete_trigger', { name: 'set/draft' })).code).toBe('FORBIDDEN_DEVELOPER_SETTINGS');
      expect((await editor.put('/api/v1/automations/set__draft/triggers', YEARLY)).status).toBe(403);
      expect(await stranger.call('list_triggers')).toEqual({ triggers: [] });
      expect((await stranger.refused('list_triggers', { name: 'set/draft' })).code).toBe('AUTOMATION_NOT_FOUND');
    });

    test('the reference covers every event, and the prompt attaches it with the automation', async () => {
      const { docs } = await owner.call('get_docs', { topic: 'triggers' });
      for (const { name } of (await owner.call('list_events')).events) expect(docs).toContain(`\`${name}\``);
      for (const example of docs.match(/^\{"kind".*$/gm))
        expect((await set(JSON.parse(example))).nextRuns).toHaveLength(5);
      const { result } = await owner.rpc('prompts/get', {
        name: 'add_trigger',
        arguments: { name: 'set/draft', kind: 'event' },
      });
      const attached = result.messages.slice(1).map(({ content }: any) => content.resource.uri);
      expect(attached).toEqual(['tale://automations/set%2Fdraft', 'tale://docs/triggers']);
    });
  });
}
