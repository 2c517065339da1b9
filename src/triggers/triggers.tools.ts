import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { automationName } from '../automations/fields.js';
import { DocsRegistry } from '../mcp/docs/docs-registry.js';
import { PromptRegistry, word } from '../mcp/prompts/prompt-registry.js';
import { ToolRegistry } from '../mcp/tools/tool-registry.js';
import { TRIGGER_KINDS, triggerViewSchema } from './schemas.js';
import { triggerSchema } from './trigger-definition.js';
import { TriggerReader } from './trigger-reader.js';
import { triggersReference } from './triggers-reference.js';
import { TriggersService } from './triggers.service.js';

@Injectable()
export class TriggerTools {
  constructor(
    tools: ToolRegistry,
    docs: DocsRegistry,
    prompts: PromptRegistry,
    triggers: TriggersService,
    reader: TriggerReader,
  ) {
    tools.add({
      name: 'set_trigger',
      kind: 'write',
      description:
        'Make an automation start by itself: on a schedule, by a webhook or on an event. It has one trigger, which this replaces whole; the trigger runs the deployed version live. Read get_docs {topic: "triggers"} first. Show the person the nextRuns of a schedule; a webhook\'s token is shown once.',
      role: 'developer',
      asksPerson: true,
      input: z.strictObject({ name: automationName, trigger: triggerSchema }),
      run: (actor, { name, trigger }) => triggers.set(actor, name, trigger),
    });
    tools.addRead({
      name: 'list_triggers',
      description: 'List triggers, with when each fires next, its last run, and why it last skipped or failed.',
      role: 'member',
      input: z.strictObject({ name: automationName.optional() }),
      output: z.object({ triggers: z.array(triggerViewSchema) }),
      run: async (actor, { name }) => ({ triggers: await reader.list(actor, name) }),
    });
    tools.add({
      name: 'delete_trigger',
      kind: 'write',
      description:
        "Remove an automation's trigger. A webhook's token ends with it; to pause instead, set it with enabled: false.",
      role: 'developer',
      input: z.strictObject({ name: automationName }),
      run: (actor, { name }) => triggers.delete(actor, name),
    });
    docs.add({
      name: 'triggers',
      description: 'Schedules, webhooks and events: their fields, and the input that their runs get.',
      markdown: triggersReference,
    });
    prompts.add({
      name: 'add_trigger',
      description: 'Make an automation start on a schedule, by a webhook or on an event.',
      input: z.strictObject({
        name: word.describe("The automation's name."),
        kind: z.enum(TRIGGER_KINDS).optional().describe('schedule, webhook or event.'),
      }),
      compose: ({ name, kind }) => ({
        text: [
          `Give the attached automation, ${name}, a ${kind ? `${kind} trigger` : 'trigger; ask me whether a schedule, a webhook or an event should start it'}.`,
          '1. Read the attached reference. If the automation has a trigger, tell me: set_trigger replaces it.',
          '2. Ask me for what is missing: the times and time zone, or the event (list_events).',
          "3. Check with run_automation that the document works with the trigger's run input. If it needs a change, test, save and deploy it first.",
          '4. Call set_trigger and resolve its warnings.',
          "5. Show me a schedule's nextRuns in its time zone, or a webhook's url. The token in it is shown once: write it to no file.",
        ].join('\n'),
        attach: [`tale://automations/${encodeURIComponent(name)}`, 'tale://docs/triggers'],
      }),
    });
  }
}
