import type { Posted } from '../../api/client';
import { hintForPerson } from '../../api/hints';
import { count } from '../../ui/format';
import { warn } from '../../ui/use-action';

type RefusedRuns = Posted<'/api/v1/runs/cancel'>['refused'];

export function inWords({ runIds, error, code, hint }: RefusedRuns[number]): string {
  return `${count(runIds.length, 'run')} left out: ${error} ${hintForPerson(code, hint) ?? ''}`.trim();
}

export function warnOfRefused(refused: RefusedRuns): void {
  if (refused.length > 0) warn(refused.map(inWords).join(' '));
}
