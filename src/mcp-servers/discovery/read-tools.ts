import { setImmediate as breathe } from 'node:timers/promises';
import { z } from 'zod';
import { isJsonObject, type Json, type JsonObject, type JsonSchema } from '../../common/json.js';
import { assertFit } from '../../common/parse-json.js';
import { type ToolDefinition, withDialect } from '../../engine/catalog/mcp-tool.js';
import { quickSchemaProblem } from '../../engine/schema/compile-schema.js';
import { anyObject } from '../../infra/fields.js';
import { hashValue } from '../../infra/ids.js';
import type { Offer as AnyOffer } from '../../pins/pins.js';
import { headerBindingProblem } from './header-bindings.js';
import type { PinnedTool } from '../registry/pinned-tool.js';

type Offer = AnyOffer<ToolDefinition>;

const MAX_DEFINITION_LENGTH = 256 * 1024;
const BREATHE_AFTER_MS = 10;

const optional = <Shape extends z.ZodType>(shape: Shape): z.ZodType<z.output<Shape> | undefined> =>
  shape.nullish().transform((value) => value ?? undefined);

const definitionSchema = z.object({
  name: z.string().regex(/^[^\p{C}]{1,200}$/u, 'Expected 1 to 200 printable characters'),
  title: optional(z.string()),
  description: optional(z.string()),
  inputSchema: anyObject.default({ type: 'object' }),
  outputSchema: optional(anyObject),
  annotations: optional(anyObject),
});

/** Judges each listed tool on its own. Schemas that were judged before are not compiled again. */
export async function readTools(
  listed: readonly Json[],
  known: readonly PinnedTool[],
  signal: AbortSignal,
): Promise<Map<string, Offer>> {
  const judged = new Map<string | undefined, Offer | undefined>(
    known.flatMap(({ pin, offer }) => [pin, offer].map((each) => [each?.hash, each] as const)),
  );
  const offers = new Map<string, Offer>();
  let breathedAt = performance.now();
  for (const [index, tool] of listed.entries()) {
    const name = isJsonObject(tool) && typeof tool.name === 'string' ? tool.name.slice(0, 200) : `#${index + 1}`;
    const offer = judge(tool, judged);
    const isTwin = offers.has(name) && offers.get(name)?.hash !== offer.hash;
    offers.set(name, isTwin ? rejected('the server lists two different tools under this name') : offer);
    if (performance.now() - breathedAt < BREATHE_AFTER_MS) continue;
    await breathe(undefined, { signal });
    breathedAt = performance.now();
  }
  return offers;
}

function judge(tool: Json, judged: ReadonlyMap<string | undefined, Offer | undefined>): Offer {
  try {
    assertFit(tool);
  } catch (error) {
    return rejected((error as Error).message);
  }
  const { data: definition, error } = definitionSchema.safeParse(tool);
  if (!definition) return rejected(`its ${String(error.issues[0]?.path[0] ?? 'entry')} is malformed`);
  if (isJsonObject(tool) && isJsonObject(tool.execution) && tool.execution.taskSupport === 'required') {
    return rejected('it runs only as an MCP task, which steps do not support');
  }
  const hash = hashValue(definition);
  const known = judged.get(hash);
  if (known) return known;
  if (JSON.stringify(definition).length > MAX_DEFINITION_LENGTH) {
    return { hash, rejection: 'its definition is larger than 256 KiB' };
  }
  const rejection = findProblem(definition);
  return rejection ? { hash, rejection, unsound: definition as JsonObject } : { hash, definition };
}

function findProblem(definition: ToolDefinition): string | undefined {
  const { inputSchema, outputSchema } = definition;
  const broken = (field: string, schema?: JsonSchema): string | undefined => {
    const problem = schema && quickSchemaProblem(withDialect(schema));
    return problem && `its ${field} is invalid: ${problem.message}`;
  };
  const takesObject = [inputSchema.type ?? 'object'].flat().includes('object');
  return (
    broken('inputSchema', inputSchema) ??
    broken('outputSchema', outputSchema) ??
    (takesObject ? headerBindingProblem(inputSchema) : 'its inputSchema does not describe an object')
  );
}

function rejected(rejection: string): Offer {
  return { hash: hashValue(rejection), rejection };
}
