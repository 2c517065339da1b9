import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import type { Json } from '../../common/json.js';
import { replaceLarges } from '../../common/large.js';
import { type PlacedStep, stepsFrom } from '../execution/inner-steps.js';
import { rowOf } from '../execution/trace.js';
import { comparable } from './comparable.js';
import { Glance } from './glance.js';
import type { RecordedRun } from './record-reader.js';

/** Where a step in a block first differs between two runs. A side is missing if that run never came there. */
export interface Parting {
  place: string;
  isInA: boolean;
  isInB: boolean;
}

/** By the step's id, in the order in which `b` came to them. */
export function partingPlaces(a: RecordedRun, b: RecordedRun): Map<string, Parting> {
  const prints = new Map<string, string>();
  for (const placed of innerSteps(a)) prints.set(placed.state.pathOf(placed.step), printOf(placed));
  const partings = new Map<string, Parting>();
  const part = (path: string, isInA: boolean, isInB: boolean): void => {
    const end = path.lastIndexOf('.');
    const id = path.slice(end + 1);
    if (!partings.has(id)) partings.set(id, { place: path.slice(0, end), isInA, isInB });
  };
  for (const placed of innerSteps(b)) {
    const path = placed.state.pathOf(placed.step);
    if (prints.get(path) !== printOf(placed)) part(path, prints.has(path), true);
    prints.delete(path);
  }
  for (const path of prints.keys()) part(path, true, false);
  return partings;
}

function* innerSteps(run: RecordedRun): Generator<PlacedStep> {
  const { state: root } = Glance.of(run);
  for (const outer of root.reachedSteps())
    for (const placed of stepsFrom(root, outer)) if (placed.state !== root) yield placed;
}

function printOf({ state, step }: PlacedStep): string {
  const { status, input = null, output = null } = rowOf(state, step);
  const facts: Json = [status, state.entryOf(step)?.skip?.reason ?? null, input, output];
  const text = stringify(replaceLarges(comparable(facts), ({ ref }) => [ref.ids, ref.path ?? []]));
  return createHash('sha256').update(text).digest('base64url').slice(0, 16);
}
