import { createContext, use } from 'react';
import type { Issue } from '../../../api/refusal';
import { sentence } from '../../../ui/format';

/** The part of JSON Schema that settings use. */
export interface Schema {
  type?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: (string | number)[];
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  items?: Schema;
  maxItems?: number;
  maxLength?: number;
  title?: string;
  /** Set by `shapeOf`. */
  nullable?: boolean;
}

export type Path = (string | number)[];

export interface FieldProps<Value = unknown> {
  schema: Schema;
  path: Path;
  value: Value | undefined;
  /** Undefined leaves the field out. */
  onChange: (value: Value | undefined) => void;
  required?: boolean;
}

export const IssuesContext = createContext<Issue[]>([]);

const CAPITALS = /\b(url|api|mcp|id|ip|pii|sso|mime|iban|ssn|jwt|mac)(?=s?\b)/gi;
/** Another field, as a description names it for programs. */
const FIELD_NAME = /\b[a-z]{2,}(?:[A-Z][a-z]+)+\b/g;
const UNIT = /(?<=\S+ \S+ )(bytes|cents|days|minutes|percent)$/;
const LABELS = new Map([
  ['memoryMiB', 'Memory (MiB)'],
  ['timeoutMs', 'Timeout (ms)'],
  ['envName', 'Environment variable'],
  ['isDefault', 'Default'],
  ['modelAllowlist', 'Allowed models'],
  ['requireUpper', 'Require an upper-case letter'],
  ['requireLower', 'Require a lower-case letter'],
  ['requireDigit', 'Require a digit'],
  ['requireSpecial', 'Require a special character'],
  ['maxWorkflowSessionsPerOrg', 'Agents at once'],
  ['providerSlug', 'Provider'],
  ['providerName', 'Provider'],
  ['modelId', 'Model'],
  ['credentialId', 'Name of the key'],
  ['auth', 'Takes its key as'],
  ['env', 'Environment variable'],
]);

export function labelOf(name: string): string {
  return (
    LABELS.get(name) ??
    sentence(name)
      .replaceAll(CAPITALS, (word) => word.toUpperCase())
      .replace(/openai/i, 'OpenAI')
      .replace(UNIT, '($1)')
  );
}

/** `/config/rules/0/scope` is "Rules › 1 › Scope". */
export function labelsAt(pointer: string): string {
  const steps = pointer.split('/').slice(2);
  return steps.map((step) => (/^\d+$/.test(step) ? Number(step) + 1 : labelOf(step))).join(' › ');
}

/** The props that every input takes from its place in the schema. */
export function useCaption({ schema, path, required }: Pick<FieldProps, 'schema' | 'path' | 'required'>): {
  label: string;
  description?: string;
  error?: string;
  withAsterisk?: boolean;
} {
  const last = path.at(-1) ?? '';
  const pointer = ['/config', ...path].join('/');
  const issue = use(IssuesContext).find((each) => each.path === pointer);
  return {
    label: schema.title ?? (typeof last === 'number' ? `${labelOf(String(path.at(-2)))} ${last + 1}` : labelOf(last)),
    description: schema.description?.replaceAll('`', '').replaceAll(FIELD_NAME, (name) => `“${labelOf(name)}”`),
    error: issue?.message,
    withAsterisk: required,
  };
}

/** Of a choice between shapes, the one that the value has, or else the first that can be typed into. */
export function shapeOf(schema: Schema, value: unknown): Schema {
  const shapes = schema.anyOf?.filter((shape) => shape.type !== 'null' && shape.const === undefined);
  const nullable = schema.anyOf?.some(({ type }) => type === 'null');
  return shapes ? { ...schema, nullable, ...(shapes.find(({ type }) => type === typeof value) ?? shapes[0]) } : schema;
}

/** For a form that settles some fields itself. */
export function withoutFields({ properties = {}, ...schema }: Schema, names: unknown[]): Schema {
  return {
    ...schema,
    properties: Object.fromEntries(Object.entries(properties).filter(([name]) => !names.includes(name))),
  };
}

/** What a new value holds before anything is typed. */
export function startingValue(schema: Schema): unknown {
  if (schema.const !== undefined) return schema.const;
  if (schema.type === 'boolean') return true;
  if (schema.type === 'array') return [];
  if (schema.type !== 'object') return schema.enum?.[0];
  return Object.fromEntries(
    (schema.required ?? []).map((name) => [name, startingValue(schema.properties?.[name] ?? {})]),
  );
}
