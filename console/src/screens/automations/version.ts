import type { Got } from '../../api/client';
import type { Automation } from '../../api/engine-types';
import { nameInPath } from './names';

/** One version of an automation, with the state of the whole. */
export type Version = Omit<Got<'/api/v1/automations/{name}'>, 'automation'> & { automation: Automation };

export function pathOf({ name }: { name: string }): { path: { name: string } } {
  return { path: { name: nameInPath(name) } };
}

export function atVersion(shown: Version): { params: { path: { name: string }; query: { version: number } } } {
  return { params: { ...pathOf(shown), query: { version: shown.version } } };
}

const DOORS = new Map(
  Object.entries({
    mcp: 'a coding agent',
    rest: 'the REST API',
    app: 'the console',
    cli: 'the command line',
    system: 'the server',
  }),
);

/** The client through which a change came. */
export function through(door: string, clientName: string | null): string {
  return clientName ?? DOORS.get(door) ?? door;
}
