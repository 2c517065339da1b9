import type { JsonSchema } from '../../common/json.js';
import type { Flow } from '../analysis/flow.js';
import type { Catalog } from '../catalog/action.js';
import { blockOfField } from '../plan/nesting.js';
import { type Field, type Plan, type PlannedNode, readsOfPrevious, seesSkipped, type Site } from '../plan/plan.js';
import type { ValuePlan } from '../plan/value-plan.js';
import type { Script } from '../syntax/script.js';
import { typeOfSchema, typeOfValue } from './from-schema.js';
import { RUN, VARS } from './given-names.js';
import { inferScript, type UnknownMember } from './infer-script.js';
import { typeOfInput } from './input-type.js';
import {
  asJson,
  itemsOf,
  listOf,
  NEVER,
  NULL,
  NUMBER,
  objectOf,
  present,
  RARELY_NULL,
  record,
  STRING,
  type Type,
  undefinedAsNull,
  union,
  UNKNOWN,
} from './type.js';

/** Where a type comes from: a schema of the document, the node's kind, its code, its child or its action. */
export type Origin = 'declared' | 'fixed' | 'inferred' | 'child' | 'connector';

type Names = ReadonlyMap<string, Type>;

interface NodeTypes {
  output: Type;
  /** Of one item or pass. */
  result: Type;
  origin: Origin;
  /** The schema of the output, where there is one. It says more than the type. */
  schema?: JsonSchema;
  item?: Type;
  input?: Type;
}

type Result = Pick<NodeTypes, 'result' | 'origin' | 'schema'>;

export interface PlanTypes {
  inputs: Type;
  nodes: ReadonlyMap<string, NodeTypes>;
  output: Type;
  unknownMembers: { site: Site; reader?: PlannedNode; member: UnknownMember }[];
  typeOfUnit(unit: Script): Type;
  typeOfPlanned(value: ValuePlan): Type;
}

export interface TypeSources {
  catalog: Catalog;
  /** The output of the child that a `subautomation` node names. */
  childOutput(reference: string): Type;
}

const WORK_BUDGET = 1_000_000;
const LLM_OUTPUT = record({ text: STRING });
const AGENT_OUTPUT = record({
  text: STRING,
  files: listOf(record({ name: STRING, storageId: STRING, size: NUMBER, contentType: STRING })),
  status: STRING,
});

export function inferPlan(plan: Plan, flow: Flow, sources: TypeSources): PlanTypes {
  return new PlanInference(plan, flow, sources);
}

class PlanInference implements PlanTypes {
  readonly inputs: Type;
  readonly nodes = new Map<string, NodeTypes>();
  readonly output: Type;
  readonly unknownMembers: PlanTypes['unknownMembers'] = [];
  private readonly units = new Map<Script, Type>();
  private readonly budget = { left: WORK_BUDGET };
  /** A loop's pass is being inferred only to learn what its `previous` is. */
  private isDraft = false;

  constructor(
    plan: Plan,
    private readonly flow: Flow,
    private readonly sources: TypeSources,
  ) {
    this.inputs = typeOfInput(plan.automation);
    const names = new Map(Object.entries({ input: this.inputs, vars: VARS, run: RUN }));
    this.inferNodes(plan.nodes, names);
    for (const value of [plan.output, plan.concurrencyKey, plan.labels]) {
      for (const site of value?.sites ?? []) this.inferSite(site, names);
    }
    this.output = undefinedAsNull(this.typeOfPlanned(plan.output.value));
  }

  typeOfUnit(unit: Script): Type {
    return this.units.get(unit) ?? UNKNOWN;
  }

  typeOfPlanned(value: ValuePlan): Type {
    switch (value.kind) {
      case 'literal':
        return typeOfValue(value.value);
      case 'template':
        return value.template.single ? this.typeOfUnit(value.template.single) : STRING;
      case 'list':
        return listOf(undefinedAsNull(value.items.map((item) => this.typeOfPlanned(item)).reduce(union, NEVER)));
      case 'object':
        return objectOf(new Map(value.entries.map(([key, member]) => [key, this.typeOfPlanned(member)])));
    }
  }

  private inferNodes(nodes: readonly PlannedNode[], names: Names): void {
    for (const planned of nodes) this.nodes.set(planned.id, this.inferNode(planned, names));
  }

  private inferNode(planned: PlannedNode, outer: Names): NodeTypes {
    const { node, forEach, repeatUntil } = planned;
    const names = new Map(outer);
    this.inferFields(planned, ['when', 'forEach'], names);
    const item = forEach && itemsOf(this.typeOfPlanned(forEach));
    if (item) names.set('item', item).set('index', NUMBER);
    if (repeatUntil) names.set('previous', this.previousOf(planned, names));
    const { result, origin, schema } = this.inferPass(planned, names);
    this.inferFields(planned, ['failWhen', 'repeatUntil'], names.set('output', result));
    const passes = node.collect ? listOf(result) : result;
    const failedItem = node.onItemError === 'continue' ? RARELY_NULL : NEVER;
    const output = item ? listOf(union(passes, failedItem)) : passes;
    const input = planned.input && this.typeOfPlanned(planned.input);
    return { output, result, origin, schema: output === result ? schema : undefined, item, input };
  }

  /** What a pass gives whatever the one before gave. Within such a draft, inner loops make none of their own. */
  private previousOf(loop: PlannedNode, names: Names): Type {
    if (this.isDraft || readsOfPrevious(loop).length === 0) return UNKNOWN;
    this.isDraft = true;
    const { result } = this.inferPass(loop, new Map(names).set('previous', UNKNOWN));
    this.isDraft = false;
    return union(result, NULL);
  }

  private inferPass(planned: PlannedNode, names: Names): Result {
    const { input, code, block } = planned;
    this.inferNodes(block?.nodes ?? [], names);
    this.inferFields(planned, ['input', 'files', 'memory', 'prompt', 'system', 'credential', 'output'], names);
    if (code)
      this.inferFields(planned, ['code'], new Map(names).set('input', input ? this.typeOfPlanned(input) : record({})));
    return this.resultOf(planned);
  }

  private inferFields(planned: PlannedNode, fields: Field[], names: Names): void {
    for (const site of planned.sites) if (fields.includes(site.field)) this.inferSite(site, names, planned);
  }

  private resultOf({ node, code, block }: PlannedNode): Result {
    switch (node.type) {
      case 'transform': {
        const returned = code ? present(this.typeOfUnit(code)) : UNKNOWN;
        return { result: returned.kinds === 0 ? UNKNOWN : returned, origin: 'inferred' };
      }
      case 'block':
        return {
          result: block ? undefinedAsNull(this.typeOfPlanned(block.output.value)) : UNKNOWN,
          origin: 'inferred',
        };
      case 'llm':
      case 'agent': {
        const schema = node.outputSchema;
        if (!schema) return { result: node.type === 'llm' ? LLM_OUTPUT : AGENT_OUTPUT, origin: 'fixed' };
        return { result: typeOfSchema(schema, 'complete'), origin: 'declared', schema };
      }
      case 'subautomation':
        return { result: this.sources.childOutput(node.automation ?? ''), origin: 'child' };
      default: {
        const action = this.sources.catalog.action(node.type);
        const schema = action?.outputSchemaFor?.(node.input) ?? action?.outputSchema;
        return { result: schema ? typeOfSchema(schema) : UNKNOWN, origin: 'connector', schema };
      }
    }
  }

  private inferSite(site: Site, names: Names, reader?: PlannedNode): void {
    const outputOf = (id: string): Type => {
      if (id === reader?.id) return names.get('output') ?? UNKNOWN;
      const output = this.nodes.get(id)?.output ?? UNKNOWN;
      const mayLack = seesSkipped(reader, site.field) && !this.flow.isThere(id, blockOfField(reader, site.field));
      return mayLack ? union(output, RARELY_NULL) : output;
    };
    const report = (member: UnknownMember): void => {
      if (!this.isDraft) this.unknownMembers.push({ site, reader, member });
    };
    this.units.set(site.script, asJson(inferScript(site.script, { names, outputOf, report, budget: this.budget })));
  }
}
