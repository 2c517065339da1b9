import { z } from 'zod';
import { anyObject, text } from '../../common/fields.js';
import { MINUTE_MS } from '../../common/time.js';
import { repeatSchema } from './schedules/repeat-schema.js';

export const TRIGGER_KINDS = ['schedule', 'webhook', 'form', 'event'] as const;
export type TriggerKind = (typeof TRIGGER_KINDS)[number];

const SIGNATURE_SCHEMES = ['github', 'stripe', 'slack', 'shopify', 'standard-webhooks', 'hmac-sha256'] as const;
export type SignatureScheme = (typeof SIGNATURE_SCHEMES)[number];

export const FIXED_INPUT_BYTES = 16 * 1024;

export const triggerKey = z.string().regex(/^[A-Za-z][\w-]{0,63}$/);

export const commonFields = {
  enabled: z.boolean().default(true).describe('A disabled trigger is kept and starts nothing.'),
  input: anyObject
    .optional()
    .describe(`Up to ${FIXED_INPUT_BYTES / 1024} KiB of fixed values for each run's input. Templates stay text.`),
};

export const scheduleFields = {
  cron: text(200).optional().describe('Five fields: minute, hour, day of month, month, weekday. Give cron or repeat.'),
  repeat: repeatSchema.optional().describe('A recurrence by frequency and interval.'),
  timezone: text(100)
    .optional()
    .describe('An IANA name such as Europe/Zurich, or an offset such as +02:00. Required with repeat; UTC otherwise.'),
  startDate: z
    .string()
    .max(10)
    .optional()
    .describe('YYYY-MM-DD, with repeat only: the first day, from which intervals count. Default: today.'),
  catchUp: z
    .enum(['latest', 'skip'])
    .default('latest')
    .describe('After an outage, `latest` runs the last missed time once; `skip` only if it is at most 10 minutes old.'),
};

export const webhookFields = {
  request: z.boolean().optional().describe('Adds `method`, `query` and `headers` to the run input.'),
  verify: z
    .strictObject({
      scheme: z.enum(SIGNATURE_SCHEMES),
      credential: text(200),
      header: z
        .string()
        .regex(/^[\w-]{1,100}$/)
        .optional(),
    })
    .optional()
    .describe('Checks the signature with a `signing-secret` credential. Only `hmac-sha256` takes `header`.'),
  files: z.boolean().optional().describe('Uploads, and a body that is not text, arrive as files.'),
  deliveryId: text(200).optional().describe('A JSON Pointer to the id in the payload, such as `/id`.'),
  methods: z
    .array(z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']))
    .min(1)
    .max(5)
    .optional()
    .describe('Default [POST].'),
  respond: z
    .strictObject({ waitMs: z.int().min(1).max(MINUTE_MS), contentType: text(200).optional() })
    .optional()
    .describe("Waits this long for the run, and answers with the run's output."),
};

export const formFields = {
  confirmation: text(2000).optional().describe('What the page says once the form is sent.'),
};

export const eventFields = { event: text(200).describe('A name from list_events.') };

export const TRIGGER_SHAPES = {
  schedule: z.strictObject({ kind: z.literal('schedule'), ...commonFields, ...scheduleFields }),
  webhook: z.strictObject({ kind: z.literal('webhook'), ...commonFields, ...webhookFields }),
  form: z.strictObject({ kind: z.literal('form'), ...commonFields, ...formFields }),
  event: z.strictObject({ kind: z.literal('event'), ...commonFields, ...eventFields }),
};

export const triggerSchema = z.discriminatedUnion('kind', [
  TRIGGER_SHAPES.schedule,
  TRIGGER_SHAPES.webhook,
  TRIGGER_SHAPES.form,
  TRIGGER_SHAPES.event,
]);

/** As a document holds it: without its defaults. */
export type Trigger = z.input<typeof triggerSchema>;

type Defined<Kind> = Omit<Extract<z.output<typeof triggerSchema>, { kind: Kind }>, 'enabled'> & {
  /** Its document turns it off. */
  enabled?: false;
};

export type ScheduleDefinition = Defined<'schedule'> & { timezone: string };
export type WebhookDefinition = Defined<'webhook'>;
export type FormDefinition = Defined<'form'>;
/** What is stored of a trigger, with its defaults filled in. */
export type TriggerDefinition = ScheduleDefinition | WebhookDefinition | FormDefinition | Defined<'event'>;

export function hasAddress({ kind }: { kind: TriggerKind }): boolean {
  return kind === 'webhook' || kind === 'form';
}
