import type { Ajv, ValidateFunction } from 'ajv';
import { LRUCache } from 'lru-cache';
import type { JsonSchema } from '../../common/json.js';
import { createAjv, type Dialect } from './ajv.js';
import { isTimeout, withinCpuLimit } from './time-limit.js';

export interface SchemaProblem {
  message: string;
  /** Within the schema. */
  pointer: string;
}

interface Validators {
  /** Finds every violation. */
  validate: ValidateFunction;
  /** Gives one that stops at the first, for values that could have millions. */
  failingFast: () => ValidateFunction;
  /** Whether even the check of a small value needs the time limit. Otherwise it costs at most `length` for each part. */
  mayRunLong: boolean;
  /** Of the schema as JSON. */
  length: number;
  problem?: never;
}

export type CompiledSchema = Validators | { problem: SchemaProblem };

const TOO_SLOW: CompiledSchema = { problem: { message: 'it is too large to compile', pointer: '' } };
const MAY_RUN_LONG = /"(?:\$ref|\$dynamicRef|\$recursiveRef|pattern|format)":"|"patternProperties":/;
const MAY_NOT_COMPILE = /"(?:\$(?!schema)\w+|pattern|patternProperties|nullable)":|"enum":\[\]/;
const SMALL_SCHEMA = 4096;

const byObject = new WeakMap<JsonSchema, CompiledSchema>();
const byText = new LRUCache<string, CompiledSchema>({
  max: 1000,
  maxSize: 4_000_000,
  sizeCalculation: (_compiled, text) => text.length,
});
const metaCheckers = new Map<Dialect, Ajv>();

/** Compiles a user's or a third party's schema, once. The schema must not be changed afterwards. */
export function compileSchema(schema: JsonSchema): CompiledSchema {
  let compiled = byObject.get(schema);
  if (compiled) return compiled;
  const text = JSON.stringify(schema);
  compiled = byText.get(text) ?? compile(text);
  // A busy machine may have been the cause, so this verdict is not kept.
  if (compiled === TOO_SLOW) return compiled;
  byText.set(text, compiled);
  byObject.set(schema, compiled);
  return compiled;
}

/** Why a schema cannot be used, if it cannot. */
export function schemaProblem(schema: JsonSchema): SchemaProblem | undefined {
  return compileSchema(schema).problem;
}

/** The same, for thousands of schemas: one without references or patterns cannot fail to compile, so it is not compiled. */
export function quickSchemaProblem(schema: JsonSchema): SchemaProblem | undefined {
  const text = JSON.stringify(schema);
  if (text.length > SMALL_SCHEMA || MAY_NOT_COMPILE.test(text)) return compile(text).problem;
  const { $schema, ...rest } = schema;
  return checkAgainstMetaSchema(rest, dialectOf($schema));
}

function compile(text: string): CompiledSchema {
  // With `$async`, Ajv would answer with a promise, which reads as a pass.
  const { $schema, $async: _async, ...schema } = JSON.parse(text) as JsonSchema;
  const dialect = dialectOf($schema);
  try {
    const problem = checkAgainstMetaSchema(schema, dialect);
    if (problem) return { problem };
    const build = (): ValidateFunction => createAjv(dialect, true).compile(schema);
    const validate = text.length > SMALL_SCHEMA ? withinCpuLimit(build) : build();
    let fast: ValidateFunction | undefined;
    const failingFast = (): ValidateFunction => (fast ??= createAjv(dialect, false).compile(schema));
    return { validate, failingFast, mayRunLong: MAY_RUN_LONG.test(text), length: text.length };
  } catch (error) {
    return isTimeout(error) ? TOO_SLOW : { problem: { message: describeCompileError(error), pointer: '' } };
  }
}

function dialectOf(declared: unknown): Dialect {
  const named = typeof declared === 'string' ? /2020-12|2019-09/.exec(declared)?.[0] : undefined;
  return (named ?? 'draft-07') as Dialect;
}

function checkAgainstMetaSchema(schema: JsonSchema, dialect: Dialect): SchemaProblem | undefined {
  const checker = metaCheckers.get(dialect) ?? createAjv(dialect, false);
  metaCheckers.set(dialect, checker);
  if (checker.validateSchema(schema) === true) return undefined;
  const { instancePath, message, params } = checker.errors![0]!;
  const allowed = (params.allowedValues as string[] | undefined)?.join(', ');
  const demand = allowed ? `must be one of ${allowed}` : message;
  return { message: `${instancePath.slice(0, 200) || 'it'} ${demand}`, pointer: instancePath };
}

function describeCompileError(error: unknown): string {
  const { name, message, missingRef } = error as Error & { missingRef?: string };
  if (name === 'RangeError') return 'it nests too deeply or refers to itself without end';
  if (missingRef) return `the $ref ${missingRef.slice(0, 200)} is not within the schema, and nothing is fetched`;
  return message.slice(0, 300);
}
