import type { Json } from '../../common/json.js';
import { allNodes, type Automation, type AutomationNode } from '../document/automation.js';
import { credentialPrefix } from '../document/node-types.js';
import { oncePerObject, type Pausable } from '../sliced-work.js';
import { type Read, readsFailure } from '../syntax/reads.js';
import { parseBody, type Script } from '../syntax/script.js';
import { parseCondition, parseTemplate, type Template } from '../syntax/template.js';
import { findCycle, runOrder } from './run-order.js';
import { type PlannedTemplate, planValue, templatesOf, type ValuePlan } from './value-plan.js';

type NodeField =
  | 'when'
  | 'forEach'
  | 'input'
  | 'files'
  | 'memory'
  | 'prompt'
  | 'system'
  | 'credential'
  | 'code'
  | 'failWhen'
  | 'repeatUntil';
/** `output` is a block's, or the document's. */
export type Field = NodeField | 'output' | 'concurrency' | 'labels';

/** One piece of JavaScript and where it stands. `script.reads` holds the paths that it reads. */
export interface Site {
  field: Field;
  pointer: string;
  script: Script;
  /** The template that it is a unit of; absent for `code`. */
  template?: Template;
}

export interface PlannedNode {
  id: string;
  /** The block that it stands in. */
  parent?: PlannedNode;
  /** Position in its list of nodes. */
  index: number;
  /** Position in the run, among the nodes of that list. */
  order: number;
  pointer: string;
  node: AutomationNode;
  when?: PlannedTemplate;
  forEach?: PlannedTemplate;
  input?: ValuePlan;
  files?: ValuePlan;
  memory?: ValuePlan;
  prompt?: PlannedTemplate;
  system?: PlannedTemplate;
  /** Only if a template follows a literal start. */
  credential?: PlannedTemplate;
  code?: Script;
  failWhen?: PlannedTemplate;
  repeatUntil?: PlannedTemplate;
  block?: PlannedBlock;
  /** All of its own JavaScript, in the order of evaluation. A block's `output` is among it. */
  sites: Site[];
  /** Ids whose outputs it takes as data, so that it is skipped with them. Edges name existing, other nodes only. */
  data: string[];
  /** Ids read in conditions and in a block's `output`, and those whose `error` or `errors` are read. */
  control: string[];
  /** The nodes of its own list that must be done first: for it, for its `elseOf`, or for the nodes inside it. */
  dependencies: string[];
}

/** A list of nodes and its result: the document, or a block. */
export interface PlannedBlock {
  /** In run order. Nodes in or behind a cycle come last. */
  nodes: PlannedNode[];
  /** The literal null if there is none. */
  output: PlannedValue;
  /** Ids of one loop of dependencies, each depending on the next. A valid document has none. */
  cycle?: string[];
}

/** A templated value of the document or of a block. */
interface PlannedValue {
  value: ValuePlan;
  sites: Site[];
  /** Ids of the nodes that it reads. */
  reads: string[];
}

export interface Plan extends PlannedBlock {
  automation: Automation;
  /** The nodes at every depth in run order, each block before its own. */
  all: PlannedNode[];
  byId: ReadonlyMap<string, PlannedNode>;
  concurrencyKey?: PlannedValue;
  labels?: PlannedValue;
}

/** Parses a document's templates and code, once per document object. Syntax errors are kept, never thrown. */
export const planning = oncePerObject(buildPlan);

/** A large document takes a second, so a server's main thread awaits `planning(automation).inSlices()` first. */
export function planAutomation(automation: Automation): Plan {
  return planning(automation).atOnce();
}

export function isControlField(field: Field): boolean {
  return field === 'when' || field === 'repeatUntil' || field === 'failWhen';
}

/** Whether a field is evaluated, and finds null, when a node whose output it reads was skipped. */
export function seesSkipped(reader: PlannedNode | undefined, field: Field): boolean {
  return field === 'output' || isControlField(field) || reader?.node.join === 'any';
}

/** Whether it is evaluated when a run is started, with nothing but `input`. */
export function isStartField(field: Field): boolean {
  return field === 'concurrency' || field === 'labels';
}

/** The node whose `item` and `index`, or whose `previous`, a field of `reader` sees. An inner loop hides an outer one. */
export function loopSeenBy(
  reader: PlannedNode | undefined,
  field: Field,
  kind: 'forEach' | 'repeatUntil',
): PlannedNode | undefined {
  let loop = field === 'when' || field === 'forEach' ? reader?.parent : reader;
  while (loop && !loop[kind]) loop = loop.parent;
  return loop;
}

/** A node and all those inside it. */
export function withInner(planned: PlannedNode): PlannedNode[] {
  return planned.block ? [planned, ...planned.block.nodes.flatMap(withInner)] : [planned];
}

/** What is read of a loop's `previous`, by the loop's own fields and by the nodes inside it. */
export function readsOfPrevious(loop: PlannedNode): Read[] {
  return withInner(loop).flatMap((reader) =>
    reader.sites.flatMap(({ field, script }) =>
      script.reads.filter(({ root }) => root === 'previous' && loopSeenBy(reader, field, 'repeatUntil') === loop),
    ),
  );
}

/** Whether a `repeatUntil` must come to its end, and so fails at `maxRepeats`: half a listing is never a success. */
export function isPaging(loop: PlannedNode): boolean {
  return loop.block !== undefined || loop.node.collect === true || readsOfPrevious(loop).length > 0;
}

function* buildPlan(automation: Automation): Pausable<Plan> {
  const ids = new Set(allNodes(automation.nodes).map((node) => node.id));
  const { nodes, cycle } = yield* planNodes(automation.nodes, '', ids);
  const all = nodes.flatMap(withInner);
  // Of two with one id, the first in the document counts.
  const byId = new Map(all.toSorted((a, b) => b.index - a.index).map((planned) => [planned.id, planned]));
  const { labels, concurrency } = automation;
  const key = concurrency?.key;
  return {
    automation,
    nodes,
    all,
    byId,
    output: yield* planDocumentValue('output', automation.output ?? null, '/output', ids),
    concurrencyKey:
      key === undefined ? undefined : yield* planDocumentValue('concurrency', key, '/concurrency/key', ids),
    labels: labels && (yield* planDocumentValue('labels', labels, '/labels', ids)),
    cycle,
  };
}

function* planNodes(
  given: AutomationNode[],
  pointer: string,
  ids: ReadonlySet<string>,
): Pausable<Omit<PlannedBlock, 'output'>> {
  const listed: PlannedNode[] = [];
  for (const [index, node] of given.entries())
    listed.push(yield* planNode(node, index, `${pointer}/nodes/${index}`, ids));
  const byId = new Map(listed.toReversed().map((planned) => [planned.id, planned]));
  for (const planned of listed) {
    const needed = withInner(planned).flatMap(({ data, control, node }) => [...data, ...control, node.elseOf ?? '']);
    planned.dependencies = [...new Set(needed)].filter((id) => id !== planned.id && byId.has(id));
  }
  const { ordered, stuck } = runOrder(listed, byId);
  const nodes = [...ordered, ...stuck];
  nodes.forEach((planned, order) => (planned.order = order));
  return { nodes, cycle: findCycle(stuck) };
}

function* planNode(
  node: AutomationNode,
  index: number,
  pointer: string,
  ids: ReadonlySet<string>,
): Pausable<PlannedNode> {
  const sites: Site[] = [];
  function* addText(field: NodeField): Pausable<PlannedTemplate | undefined> {
    const text = node[field];
    if (typeof text !== 'string') return undefined;
    const template = yield* isControlField(field) ? parseCondition(text) : parseTemplate(text);
    return addSites(sites, field, { kind: 'template', pointer: `${pointer}/${field}`, template });
  }
  const when = yield* addText('when');
  const forEach = yield* addText('forEach');
  const input = node.input && addSites(sites, 'input', yield* planValue(node.input, `${pointer}/input`));
  const files = node.files && addSites(sites, 'files', yield* planValue(node.files, `${pointer}/files`));
  const memory = node.memory && addSites(sites, 'memory', yield* planValue(node.memory, `${pointer}/memory`));
  const prompt = yield* addText('prompt');
  const system = yield* addText('system');
  const credential = credentialPrefix(node.credential) ? yield* addText('credential') : undefined;
  const code = node.code === undefined ? undefined : parseBody(node.code);
  if (code) sites.push({ field: 'code', pointer: `${pointer}/code`, script: code });
  yield;
  const block = node.nodes && {
    ...(yield* planNodes(node.nodes, pointer, ids)),
    output: yield* planDocumentValue('output', node.output ?? null, `${pointer}/output`, ids),
  };
  for (const site of block?.output.sites ?? []) sites.push(site);
  const failWhen = yield* addText('failWhen');
  const repeatUntil = yield* addText('repeatUntil');

  const data = new Set<string>();
  const control = new Set<string>();
  for (const { field, script } of sites) {
    for (const read of script.reads) {
      const { nodeId } = read;
      if (nodeId === undefined || nodeId === node.id || !ids.has(nodeId)) continue;
      const spreadsSkip = !isControlField(field) && field !== 'output' && !readsFailure(read);
      (spreadsSkip ? data : control).add(nodeId);
    }
  }
  const fields = {
    when,
    forEach,
    input,
    files,
    memory,
    prompt,
    system,
    credential,
    code,
    failWhen,
    repeatUntil,
    block,
  };
  const edges = { data: [...data], control: [...control], dependencies: [] };
  const planned: PlannedNode = { id: node.id, index, order: index, pointer, node, sites, ...edges, ...fields };
  for (const inner of block?.nodes ?? []) inner.parent = planned;
  return planned;
}

function* planDocumentValue(
  field: Field,
  json: Json,
  pointer: string,
  ids: ReadonlySet<string>,
): Pausable<PlannedValue> {
  const sites: Site[] = [];
  const value = addSites(sites, field, yield* planValue(json, pointer));
  return { value, sites, reads: idsRead(sites).filter((id) => ids.has(id)) };
}

function addSites<Value extends ValuePlan>(sites: Site[], field: Field, value: Value): Value {
  for (const { pointer, template } of templatesOf(value)) {
    for (const script of template.units) sites.push({ field, pointer, script, template });
  }
  return value;
}

function idsRead(sites: readonly Site[]): string[] {
  const ids = new Set<string>();
  for (const { script } of sites) {
    for (const { nodeId } of script.reads) if (nodeId !== undefined) ids.add(nodeId);
  }
  return [...ids];
}
