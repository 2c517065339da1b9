import { type CronExpression, CronExpressionParser } from 'cron-parser';
import { LRUCache } from 'lru-cache';
import { TriggerFault } from '../trigger-fault.js';
import type { Calendar } from './calendar.js';

const fieldsOf = (cron: string): string[] => cron.trim().split(/\s+/);

/** cron-parser is slow at both, and schedules share few patterns of days. */
const parsed = new LRUCache<string, CronExpression>({ max: 500, memoMethod: parseAnew });
const nextDays = new LRUCache<string, { day?: number }>({ max: 5000 });

/**
 * cron-parser sees only UTC. Given a zone, it would move a time that a clock change skips by a whole hour, where we
 * fire at the first valid instant.
 */
export function cronCalendar(cron: string): Calendar {
  const [minute = '', hour = '', ...dayFields] = fieldsOf(cron);
  if (dayFields.length !== 3) {
    throw new TriggerFault(
      'cron',
      'Must have five fields (minute, hour, day of month, month, weekday), as in "0 9 * * 1-5"',
    );
  }
  if (/\bH\b/i.test(cron))
    throw new TriggerFault('cron', 'H, a value chosen at random, is not supported; give a number');
  const { fields } = parse(cron);
  const days = `0 0 ${dayFields.join(' ')}`;
  return {
    minutes: fields.hour.values.flatMap((hours) => fields.minute.values.map((minutes) => hours * 60 + minutes)),
    isInterval: /[*/-]/.test(minute + hour) || fields.hour.values.length === 24,
    nextDay: (from) => nextDay(days, from),
  };
}

function nextDay(days: string, from: number): number | undefined {
  const key = `${days} ${from}`;
  let found = nextDays.get(key);
  if (!found) {
    const expression = parse(days);
    expression.reset(new Date(from - 1));
    nextDays.set(key, (found = { day: expression.take(1)[0]?.getTime() }));
  }
  return found.day;
}

/** Cron then fires on the days that match either field, which few people expect. */
export function restrictsBothDayFields(cron: string): boolean {
  const { dayOfMonth, dayOfWeek } = parse(cron).fields;
  return !dayOfMonth.isWildcard && !dayOfWeek.isWildcard;
}

function parse(cron: string): CronExpression {
  return parsed.memo(fieldsOf(cron).join(' '));
}

function parseAnew(cron: string): CronExpression {
  try {
    return CronExpressionParser.parse(cron, { tz: 'UTC' });
  } catch (error) {
    const { message } = error as Error;
    throw new TriggerFault(
      'cron',
      /explicit day of month/.test(message) ? 'Never fires: that month has no such day' : message,
    );
  }
}
