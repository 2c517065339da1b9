import { z } from 'zod';
import { text } from '../../common/fields.js';
import type { JsonObject } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { DAY_MS, HOUR_MS } from '../../common/time.js';
import { type Trigger, triggerKey, triggerSchema } from '../triggers/trigger-schema.js';
import { anyJson } from '../values/any-json.js';

export const AUTOMATION_NAME = /^[a-z0-9]+([-_][a-z0-9]+)*(\/[a-z0-9]+([-_][a-z0-9]+)*)*$/;
export const NODE_ID = /^[a-z][a-z0-9_]{0,49}$/;

const jsonObject = z.record(z.string(), anyJson) as z.ZodType<JsonObject>;
const names = z.array(z.string());

export const retrySchema = z.strictObject({
  attempts: z.int().min(1).max(20).describe('Tries in all, the first included.'),
  delayMs: z.int().min(0).max(DAY_MS).optional().describe('Wait before the second try. Default 1000.'),
  factor: z.number().min(1).max(10).optional().describe('Each further wait is this many times longer. Default 2.'),
});

const REASONING_EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;

/** A node without the nodes inside it. */
export const nodeFieldsSchema = z.strictObject({
  id: z.string().regex(NODE_ID).describe('Unique name; other nodes read `nodes.<id>.output`.'),
  type: z.string().describe('`transform`, `llm`, `agent`, `subautomation`, `block` or `<connector>.<action>`.'),
  input: jsonObject.optional().describe('Mapping of names to values and templates.'),
  code: z.string().optional().describe('Body of a synchronous JavaScript function that returns the output.'),
  model: z.string().optional().describe('Model id, literal.'),
  prompt: z.string().optional().describe('The request to the model; a template.'),
  system: z.string().optional().describe('System instructions; a template.'),
  outputSchema: jsonObject.optional().describe('JSON Schema that the answer must fit.'),
  maxOutputTokens: z.int().min(16).max(1_000_000).optional().describe('Longest answer, its reasoning included.'),
  temperature: z.number().min(0).max(2).optional().describe('Randomness, for a model that takes it.'),
  reasoningEffort: z.enum(REASONING_EFFORTS).optional().describe('How long to think, for a model that takes it.'),
  memory: z
    .strictObject({ key: z.string().min(1).describe('Whose memory it is, such as a chat id; a template.') })
    .optional()
    .describe('Gives the agent its earlier exchanges under the same key.'),
  modelProvider: z.string().optional().describe('Provider that serves the model.'),
  harness: z.string().optional().describe('Tool loop that runs the agent.'),
  skills: names.optional().describe('Skills that the agent may load.'),
  connectors: names.optional().describe('Connectors and MCP servers whose tools the agent may call.'),
  tools: names
    .optional()
    .describe('Single tools that the agent may call: node types, or `automation.<name>`. They narrow `connectors`.'),
  secrets: names.optional().describe('Agent secrets used on its behalf.'),
  files: jsonObject.optional().describe('Mapping of names to files for the model: images, PDFs and text.'),
  automation: z.string().optional().describe('The child: `name`, or `name@N` for one version.'),
  output: anyJson.optional().describe("A block's result: any JSON with templates."),
  credential: z
    .string()
    .optional()
    .describe("Name of a stored credential; templates may follow a literal start. Default: the organization's."),
  when: z.string().optional().describe('Condition; a falsy result skips the node.'),
  elseOf: z.string().optional().describe('Runs only if this node was skipped by its own `when`.'),
  join: z.enum(['all', 'any']).optional().describe('`any` runs when at least one node that it reads ran.'),
  forEach: z.string().optional().describe('One template that gives a list; the node runs once an item.'),
  concurrency: z.int().min(1).max(100).optional().describe('Items of a `forEach` at once. Default 1.'),
  onItemError: z.enum(['fail', 'continue']).optional().describe('`continue` leaves null for a failed item.'),
  repeatUntil: z.string().optional().describe('Condition tested after each pass.'),
  maxRepeats: z.int().min(1).max(LIMITS.maxRepeats).optional().describe('Most passes.'),
  collect: z.boolean().optional().describe('Outputs the list of all passes, not only the last.'),
  failWhen: z.string().optional().describe('Condition on `output`; a truthy result fails the try.'),
  onError: z.enum(['fail', 'continue']).optional().describe('`continue` treats a failed node as skipped.'),
  retry: retrySchema.optional().describe('Tries an outside call again, with durable back-off.'),
  idempotent: z.boolean().optional().describe('Repeating this write is harmless, so it is retried like a read.'),
  timeoutMs: z
    .int()
    .min(1)
    .max(HOUR_MS)
    .optional()
    .describe('Time limit for one try of an outside call, or for one execution of `code`.'),
});

export type AutomationNode = z.infer<typeof nodeFieldsSchema> & { nodes?: AutomationNode[] };

export const nodeSchema = nodeFieldsSchema.extend({
  nodes: z
    .array(z.lazy((): z.ZodType<AutomationNode> => nodeSchema))
    .min(1)
    .max(LIMITS.nodes)
    .optional()
    .describe("A block's steps."),
});

export const expectedEffectSchema = z.strictObject({
  connector: z.string().describe('Node type of the write, or `llm` or `agent`.'),
  node: z.string().optional(),
  input: anyJson.optional().describe('The input, exactly.'),
  inputIncludes: anyJson.optional().describe('A part of the input.'),
  absent: z.boolean().optional().describe('No such effect may occur.'),
});

export const expectationSchema = z.strictObject({
  output: anyJson.optional().describe('The output, exactly; key order is ignored.'),
  outputIncludes: anyJson.optional().describe('A part of the output; lists match by position.'),
  effects: z.array(expectedEffectSchema).optional().describe('Writes and model calls that must, or must not, occur.'),
  nodes: z
    .record(z.string(), z.enum(['ran', 'skipped', 'failed']))
    .optional()
    .describe('How nodes must end, by id.'),
  failure: z
    .strictObject({ node: z.string().optional(), message: z.string().optional() })
    .optional()
    .describe('The run must fail, at this node and with this text if given.'),
});

/** A message, or the whole of what `nodes.<id>.error` is to read. */
export const simulatedFailureSchema = z.union([
  z.string(),
  z.strictObject({
    message: z.string(),
    reason: z.string().optional(),
    status: z.int().optional(),
    body: anyJson.optional(),
    node: z.string().optional(),
    mayHaveArrived: z.boolean().optional(),
  }),
]);
export type SimulatedFailure = z.infer<typeof simulatedFailureSchema>;

export const testSchema = z.object({
  name: z.string().min(1),
  input: anyJson.describe('The run input.'),
  description: z.string().optional(),
  now: z.union([z.string(), z.number()]).optional().describe('The fixed clock: ISO 8601 text or epoch ms.'),
  mocks: jsonObject.optional().describe('Outputs that stand in for nodes, by id.'),
  sequences: z
    .record(z.string(), z.array(anyJson))
    .optional()
    .describe("Outputs for a node's successive calls, over passes and items, by id."),
  vars: jsonObject.optional().describe("Stand in for the organization's variables."),
  failures: z
    .record(z.string(), simulatedFailureSchema)
    .optional()
    .describe('Messages or errors with which nodes fail, by id or by the path of one call.'),
  expect: expectationSchema.optional(),
});

export const automationSchema = z.strictObject({
  version: z.literal(1).optional().describe('Version of the language.'),
  name: z.string().max(200).regex(AUTOMATION_NAME).describe('Lowercase words joined by `-`, `_` or `/`.'),
  description: z.string().optional().describe('What the automation does.'),
  inputs: jsonObject.optional().describe('JSON Schema of the run input.'),
  runBy: z
    .union([z.literal('members'), z.array(text(200)).max(50)])
    .optional()
    .describe('Who may start its deployed version, besides developers: all members, or these teams.'),
  triggers: z
    .record(triggerKey, triggerSchema as z.ZodType<Trigger>)
    .optional()
    .describe('Schedules, webhooks, forms and events that start it once deployed, by key. See the topic `triggers`.'),
  concurrency: z
    .strictObject({ limit: z.int().min(1).max(10_000), key: z.string().optional() })
    .optional()
    .describe('Live runs at once, for each value of the `key` template.'),
  labels: z
    .record(z.string().regex(NODE_ID), z.string())
    .optional()
    .describe('Templates over the input, by name. They are stored with each run, which can be found by them.'),
  nodes: z.array(nodeSchema).min(1).max(LIMITS.nodes).describe('The steps. Edges follow from what each one reads.'),
  output: anyJson.optional().describe('The result: any JSON with templates.'),
  tests: z.array(testSchema).max(LIMITS.tests).optional().describe('Mock runs that must pass before a deploy.'),
  ui: anyJson.optional().describe('Stored for editors and otherwise ignored.'),
});

export type Automation = z.infer<typeof automationSchema>;
export type AutomationTest = z.infer<typeof testSchema>;
export type RetryPolicy = z.infer<typeof retrySchema>;

/** The nodes and all those inside them, each block before its own. */
export function allNodes(nodes: readonly AutomationNode[]): AutomationNode[] {
  return nodes.flatMap((node) => (node.nodes ? [node, ...allNodes(node.nodes)] : node));
}
