import { type ReactNode, useSyncExternalStore } from 'react';

const TICK_MS = 30_000;
const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
];
const RELATIVE_UP_TO_MS = 14 * 86_400_000;

const relative = new Intl.RelativeTimeFormat('en');
const day = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });

function everyTick(listener: () => void): () => void {
  const timer = setInterval(listener, TICK_MS);
  return () => clearInterval(timer);
}

function fromNow(date: Date): string {
  const ms = date.getTime() - Date.now();
  if (Math.abs(ms) > RELATIVE_UP_TO_MS) return day.format(date);
  const unit = UNITS.find(([, length]) => Math.abs(ms) >= length);
  if (unit) return relative.format(Math.round(ms / unit[1]), unit[0]);
  return ms > 5000 ? 'within a minute' : 'just now';
}

/** "5 minutes ago", with the exact time on hover; or the exact time itself. */
export function Time({ at, exact }: { at: number | string | null | undefined; exact?: boolean }): ReactNode {
  const date = at === null || at === undefined ? undefined : new Date(at);
  const text = useSyncExternalStore(everyTick, () => date && (exact ? moment.format(date) : fromNow(date)));
  return date ? (
    <time dateTime={date.toISOString()} title={moment.format(date)}>
      {text}
    </time>
  ) : (
    '—'
  );
}
