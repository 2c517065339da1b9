import { isJsonObject, type Json, type JsonObject, toPointer } from '../../common/json.js';

type ChangeKind = 'added' | 'removed' | 'changed' | 'type-changed';

export interface ValueChange {
  pointer: string;
  path: (string | number)[];
  kind: ChangeKind;
  before?: Json;
  after?: Json;
}

export interface DiffOptions {
  /** A list that differs is one change, not one for each position. */
  wholeArrays?: boolean;
  /** Keys that only `after` has are no change, so an empty result means that `after` includes `before`. */
  ignoreAddedKeys?: boolean;
  /** The same for single keys of an object in `after`. */
  isOptional?: (object: JsonObject, key: string) => boolean;
  /** A key that is null in `before` may be absent from `after`. */
  absentIsNull?: boolean;
  /** Most changes to list. All are counted. */
  limit?: number;
}

export interface ValueDiff {
  changes: ValueChange[];
  total: number;
  counts: Record<ChangeKind, number>;
}

function kindOf(value: Json): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

function own(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** The places where two values differ. Key order is ignored, lists match by position, and undefined means absent. */
export function diffValues(before: Json | undefined, after: Json | undefined, options: DiffOptions = {}): ValueDiff {
  const { wholeArrays, ignoreAddedKeys, isOptional, absentIsNull, limit = Infinity } = options;
  const diff: ValueDiff = { changes: [], total: 0, counts: { added: 0, removed: 0, changed: 0, 'type-changed': 0 } };
  const path: (string | number)[] = [];

  function report(kind: ChangeKind, sides: Pick<ValueChange, 'before' | 'after'>): void {
    diff.total += 1;
    diff.counts[kind] += 1;
    if (diff.changes.length < limit) diff.changes.push({ pointer: toPointer(path), path: [...path], kind, ...sides });
  }

  function descend(step: string | number, left: Json | undefined, right: Json | undefined): void {
    path.push(step);
    compare(left, right);
    path.pop();
  }

  function compare(left: Json | undefined, right: Json | undefined): void {
    if (left === right) return;
    if (left === undefined) return report('added', { after: right });
    if (right === undefined) return report('removed', { before: left });
    if (isJsonObject(left) && isJsonObject(right)) {
      for (const key of Object.keys(left)) {
        const member = own(right, key);
        if (!(absentIsNull && left[key] === null && member === undefined)) descend(key, left[key], member);
      }
      if (ignoreAddedKeys) return;
      for (const key of Object.keys(right))
        if (!Object.hasOwn(left, key) && !isOptional?.(right, key)) descend(key, undefined, right[key]);
    } else if (Array.isArray(left) && Array.isArray(right)) {
      if (wholeArrays) return sameValue(left, right) ? undefined : report('changed', { before: left, after: right });
      const length = Math.max(left.length, right.length);
      for (let index = 0; index < length; index++) descend(index, left[index], right[index]);
    } else {
      report(kindOf(left) === kindOf(right) ? 'changed' : 'type-changed', { before: left, after: right });
    }
  }

  compare(before, after);
  return diff;
}

export function sameValue(left: Json | undefined, right: Json | undefined): boolean {
  return diffValues(left, right, { limit: 0 }).total === 0;
}
