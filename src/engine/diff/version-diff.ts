import { asObject, type Json, type JsonSchema } from '../../common/json.js';
import type { Automation, AutomationTest } from '../document/automation.js';
import {
  changesWithin,
  entryChangeKind,
  type EntryChangeKind,
  fieldChange,
  type FieldChange,
  fieldChanges,
} from './field-changes.js';
import { diffNodes, type NodeChange } from './node-changes.js';
import { sameValue, type ValueChange } from './value-diff.js';

/** A saved version: the document and the package fields beside it, where null and absent are the same. */
export interface VersionContent {
  version: number;
  automation: Automation;
  /** The text that it was saved from, if any. */
  source?: string | null;
  settings?: Json;
  taskContract?: Json;
  presentation?: Json;
}

interface InputChange {
  /** Empty for the schema's own keywords, such as `additionalProperties`. */
  property: string;
  kind: EntryChangeKind;
  required?: { before: boolean; after: boolean };
  before?: Json;
  after?: Json;
  values: ValueChange[];
}

interface TestChange {
  name: string;
  kind: EntryChangeKind;
  fields: FieldChange[];
}

export interface VersionDiff {
  name: string;
  from: number | null;
  to: number;
  first: boolean;
  /** Nothing differs but what `ignored` names. To know whether two versions are the same, use `sameContent`. */
  identical: boolean;
  counts: Record<NodeChange['kind'], number>;
  nodes: NodeChange[];
  inputs: InputChange[];
  output: FieldChange | null;
  description: FieldChange | null;
  tests: TestChange[];
  other: FieldChange[];
  package: FieldChange[];
  ignored: ('order' | 'ui' | 'layout')[];
}

const SUMMARY_FLAGS = ['first', 'identical', 'inputs', 'output', 'description', 'tests', 'other', 'package'] as const;
const COMPARED_APART = ['nodes', 'inputs', 'output', 'description', 'tests', 'ui'];

/** What a version's row in the history says of it. Flags are present only when true. */
export type VersionChanges = { nodes: { added: number; removed: number; changed: number; renamed?: number } } & {
  [Flag in (typeof SUMMARY_FLAGS)[number]]?: true;
};

/** What `to` changes, node by node. Without `from` it is a first version, and everything in it is added. */
export function diffVersions(from: VersionContent | undefined, to: VersionContent): VersionDiff {
  const after = to.automation;
  const before = from?.automation ?? { name: after.name, version: after.version, nodes: [] };
  const { nodes, reordered } = diffNodes(before, after);
  const counts = { added: 0, removed: 0, changed: 0, renamed: 0 };
  for (const { kind } of nodes) counts[kind] += 1;

  const parts = {
    nodes,
    inputs: diffInputs(before.inputs, after.inputs),
    output: fieldChange('output', before.output, after.output),
    description: fieldChange('description', before.description, after.description),
    tests: diffTests(before.tests, after.tests),
    other: fieldChanges(before, after, COMPARED_APART),
    package: fieldChanges(from && packageOf(from), packageOf(to)),
  };
  const ignored: VersionDiff['ignored'] = [];
  if (reordered) ignored.push('order');
  if (!sameValue(before.ui, after.ui)) ignored.push('ui');
  const identical = !Object.values(parts).some(isPresent);
  if (identical && ignored.length === 0 && !sameSource(from, to)) ignored.push('layout');
  return {
    name: after.name,
    from: from?.version ?? null,
    to: to.version,
    first: !from,
    identical,
    counts,
    ...parts,
    ignored,
  };
}

export function summarizeChanges(diff: VersionDiff): VersionChanges {
  const { renamed, ...counts } = diff.counts;
  const changes: VersionChanges = { nodes: renamed > 0 ? diff.counts : counts };
  for (const flag of SUMMARY_FLAGS) if (isPresent(diff[flag])) changes[flag] = true;
  return changes;
}

/** Whether a restore would change nothing. The order of nodes counts here, as it decides the order of writes. */
export function sameContent(left: Omit<VersionContent, 'version'>, right: Omit<VersionContent, 'version'>): boolean {
  return (
    sameSource(left, right) &&
    sameValue(left.automation as Json, right.automation as Json) &&
    sameValue(packageOf(left), packageOf(right))
  );
}

function sameSource(left: Partial<VersionContent> | undefined, right: Partial<VersionContent>): boolean {
  return (left?.source ?? null) === (right.source ?? null);
}

/** The package fields that a version has. */
export function packageOf({ settings, taskContract, presentation }: Partial<VersionContent>): Record<string, Json> {
  const fields = Object.entries({ settings, taskContract, presentation });
  return Object.fromEntries(
    fields.filter((field): field is [string, Json] => field[1] !== undefined && field[1] !== null),
  );
}

function isPresent(part: object | boolean | null): boolean {
  return Array.isArray(part) ? part.length > 0 : Boolean(part);
}

function splitSchema({ properties, required, ...keywords }: JsonSchema = {}): {
  properties: Map<string, Json>;
  required: Set<string>;
  keywords: JsonSchema;
} {
  return {
    properties: new Map(Object.entries(asObject(properties))),
    required: new Set(Array.isArray(required) ? (required as string[]) : []),
    keywords,
  };
}

function diffInputs(beforeSchema: JsonSchema | undefined, afterSchema: JsonSchema | undefined): InputChange[] {
  const earlier = splitSchema(beforeSchema);
  const later = splitSchema(afterSchema);
  const changes: InputChange[] = [];
  const names = [later, earlier].flatMap(({ properties, required }) => [...properties.keys(), ...required]);
  for (const property of new Set(names)) {
    const required = { before: earlier.required.has(property), after: later.required.has(property) };
    const before = earlier.properties.get(property) ?? (required.before ? {} : undefined);
    const after = later.properties.get(property) ?? (required.after ? {} : undefined);
    if (sameValue(before, after) && required.before === required.after) continue;
    const kind = entryChangeKind(before, after);
    const values = kind === 'changed' ? changesWithin(before, after) : [];
    changes.push({ property, kind, ...(required.before !== required.after && { required }), before, after, values });
  }
  const values = changesWithin(earlier.keywords, later.keywords);
  if (values.length > 0) changes.push({ property: '', kind: entryChangeKind(beforeSchema, afterSchema), values });
  return changes;
}

/** Tests pair up by name, and those that share a name by their order. */
function diffTests(before: AutomationTest[] = [], after: AutomationTest[] = []): TestChange[] {
  const unmatched = [...before];
  const changes: TestChange[] = [];
  const compare = (name: string, earlier?: AutomationTest, later?: AutomationTest): void => {
    const fields = fieldChanges(earlier, later, ['name']);
    if (fields.length > 0 || !earlier || !later) changes.push({ name, kind: entryChangeKind(earlier, later), fields });
  };
  for (const test of after) {
    const index = unmatched.findIndex(({ name }) => name === test.name);
    compare(test.name, index < 0 ? undefined : unmatched.splice(index, 1)[0], test);
  }
  for (const test of unmatched) compare(test.name, test);
  return changes;
}
