import { fieldRefusal } from '../../../api/refusal';
import type { paths } from '../../../api/schema';
import { readJsonField } from '../../../ui/json-field';
import { readNumber } from '../../../ui/read-number';
import type { Scheme, TriggerView } from './trigger-words';

type Route = paths['/api/v1/automations/{name}/triggers']['put'];
type TriggerBody = NonNullable<Route['requestBody']>['content']['application/json'];

/** The days of a cron line, by the choice that stands for them. */
const DAYS: Record<string, string | undefined> = { daily: '*', weekdays: '1-5', weekly: '1' };

export const RHYTHMS = {
  hourly: 'Every hour',
  daily: 'Every day',
  weekdays: 'Monday to Friday',
  weekly: 'Every Monday',
  cron: 'By a cron line',
  repeat: 'By a repeat rule',
};

export type TriggerValues = {
  kind: TriggerView['kind'];
  rhythm: keyof typeof RHYTHMS;
  time: string;
  cron: string;
  repeat: string;
  timezone: string;
  event: string;
  scheme: Scheme | '';
  credential: string;
  header: string;
  waitSeconds: string;
  deliveryId: string;
  request: boolean;
  files: boolean;
  confirmation: string;
  input: string;
};

const asText = (value: unknown): string => (value === undefined ? '' : JSON.stringify(value, null, 2));

export function valuesOf(trigger: Partial<TriggerView> = {}): TriggerValues {
  const { kind = 'schedule', cron, repeat, verify, respond } = trigger;
  return {
    kind,
    rhythm: cron ? 'cron' : repeat ? 'repeat' : 'daily',
    time: '09:00',
    cron: cron ?? '',
    repeat: asText(repeat),
    timezone: trigger.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
    event: trigger.event ?? 'run.failed',
    scheme: verify?.scheme ?? '',
    credential: verify?.credential ?? '',
    header: verify?.header ?? '',
    waitSeconds: respond ? String(respond.waitMs / 1000) : '',
    deliveryId: trigger.deliveryId ?? '',
    request: trigger.request ?? false,
    files: trigger.files ?? false,
    confirmation: trigger.confirmation ?? '',
    input: asText(trigger.input),
  };
}

/** What the form does not ask for stays as it is in `earlier`. */
export function bodyOf(values: TriggerValues, earlier: Partial<TriggerView> = {}): TriggerBody {
  const { kind, input } = values;
  const common = { kind, enabled: earlier.enabled, input: input.trim() ? readJsonField('input', input) : undefined };
  const own = {
    schedule: () => scheduleOf(values, earlier),
    webhook: () => webhookOf(values, earlier),
    form: () => ({ confirmation: values.confirmation.trim() || undefined }),
    event: () => ({ event: values.event }),
  };
  return { ...common, ...own[kind]() } as TriggerBody;
}

function scheduleOf({ rhythm, time, cron, repeat, timezone }: TriggerValues, earlier: Partial<TriggerView>): object {
  const { catchUp, startDate } = earlier;
  if (rhythm === 'repeat') return { repeat: readJsonField('repeat', repeat), timezone, catchUp, startDate };
  const [hour, minute] = time.split(':').map(Number);
  const line = rhythm === 'cron' ? cron : rhythm === 'hourly' ? '0 * * * *' : `${minute} ${hour} * * ${DAYS[rhythm]}`;
  return { cron: line, timezone, catchUp };
}

function webhookOf(values: TriggerValues, { methods, respond }: Partial<TriggerView>): object {
  const { scheme, credential, header, waitSeconds } = values;
  const waitMs = Math.round((readNumber(waitSeconds, 'number') ?? 0) * 1000);
  if (waitSeconds.trim() && !(waitMs >= 1 && waitMs <= 60_000))
    throw fieldRefusal('waitSeconds', 'Enter a number of seconds up to 60, such as 2.5');
  return {
    verify: scheme ? { scheme, credential, header: scheme === 'hmac-sha256' ? header : undefined } : undefined,
    respond: waitMs ? { ...respond, waitMs } : undefined,
    deliveryId: values.deliveryId || undefined,
    request: values.request || undefined,
    files: values.files || undefined,
    methods,
  };
}
