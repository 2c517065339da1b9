import type { JsonSchema } from '../../common/json.js';
import type { Plan } from '../plan/plan.js';
import { toSchema, toTypeScript } from './describe.js';
import type { Origin, PlanTypes } from './infer-plan.js';
import { blur, type Type } from './type.js';

interface NodeTypesReport {
  output: JsonSchema;
  item?: JsonSchema;
  input?: JsonSchema;
  ts: string;
  origin: Origin;
}

/** JSON Schemas tagged with `x-origin`. Unknown is `{}`. */
export interface TypesReport {
  inputs: JsonSchema;
  nodes: Record<string, NodeTypesReport>;
  output: JsonSchema;
}

/** Once about this many characters are written, further types are given in outline. */
const DETAIL_BUDGET = 200_000;

export function reportTypes(plan: Plan, types: PlanTypes): TypesReport {
  let left = DETAIL_BUDGET;
  const describe = (whole: Type, origin: Origin, declared?: JsonSchema): { schema: JsonSchema; ts: string } => {
    const type = left > 0 ? whole : blur(whole);
    const ts = toTypeScript(type);
    const schema = declared && left > 0 ? declared : toSchema(type);
    if (left > 0) left -= ts.length + JSON.stringify(schema).length;
    return { schema: Object.keys(schema).length === 0 ? {} : { ...schema, 'x-origin': origin }, ts };
  };
  const inputs = describe(types.inputs, 'declared', plan.automation.inputs).schema;
  const output = describe(types.output, 'inferred').schema;
  const nodes = [...types.nodes].map(
    ([id, { output: type, origin, schema, item, input }]): [string, NodeTypesReport] => {
      const described = describe(type, origin, schema);
      const report: NodeTypesReport = { output: described.schema, ts: described.ts, origin };
      if (item) report.item = describe(item, 'inferred').schema;
      if (input) report.input = describe(input, 'inferred').schema;
      return [id, report];
    },
  );
  return { inputs, nodes: Object.fromEntries(nodes), output };
}
