import { z } from 'zod';
import type { Automation } from '../engine/document/automation.js';
import { type Field, planning, type Site } from '../engine/plan/plan.js';

const EXCERPT_LENGTH = 200;
const excerpt = z.string().optional().describe(`Its first ${EXCERPT_LENGTH} characters.`);

export const graphSchema = z.object({
  nodes: z
    .array(
      z.object({
        id: z.string(),
        type: z.string(),
        subject: z.string().optional().describe('The model, or the child automation.'),
        when: excerpt,
        forEach: excerpt,
        repeatUntil: excerpt,
        elseOf: z.string().optional(),
        takesInput: z.boolean().describe('Whether it takes data from the run input.'),
        data: z.array(z.string()).describe('The nodes whose output it takes.'),
        order: z.array(z.string()).describe('The other nodes that must be done first.'),
      }),
    )
    .describe('In run order.'),
  output: z.array(z.string()).describe('The nodes that the output reads.'),
});

export type Graph = z.infer<typeof graphSchema>;

/** A condition takes no data, and in code `input` is the node's own. */
const DATA_FIELDS: Field[] = ['forEach', 'input', 'files', 'prompt', 'system'];

function takesInput({ field, script }: Site): boolean {
  return DATA_FIELDS.includes(field) && script.reads.some(({ root }) => root === 'input');
}

/** A document declares no edges: they follow from what each node reads. */
export async function graphOf(automation: Automation): Promise<Graph> {
  const plan = await planning(automation).inSlices();
  return {
    nodes: plan.nodes.map(({ id, node, sites, data, dependencies }) => ({
      id,
      type: node.type,
      subject: node.model ?? node.automation,
      when: node.when?.slice(0, EXCERPT_LENGTH),
      forEach: node.forEach?.slice(0, EXCERPT_LENGTH),
      repeatUntil: node.repeatUntil?.slice(0, EXCERPT_LENGTH),
      elseOf: node.elseOf,
      takesInput: sites.some(takesInput),
      data,
      order: dependencies.filter((other) => !data.includes(other)),
    })),
    output: plan.output.reads,
  };
}
