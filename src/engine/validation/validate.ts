import { type Automation, automationSchema } from '../document/automation.js';
import type { Issue } from '../document/issue.js';
import { parseDocument } from '../document/parse-document.js';
import type { Environment } from '../environment.js';
import { toPointer } from '../values/json.js';

export type ValidationDetail = 'analysis' | 'types';

/** What a caller is told. */
export interface ValidationReport {
  valid: boolean;
  errors: Issue[];
  warnings: Issue[];
  analysis?: object;
  types?: object;
}

export type Validation = ValidationReport &
  ({ valid: true; automation: Automation } | { valid: false; automation?: undefined });

/** Checks a JSON value, or YAML or JSON text. `analysis` and `types` are given only if `detail` asks for them. */
export async function validateAutomation(
  document: unknown,
  _environment: Environment,
  _options: { detail?: readonly ValidationDetail[] } = {},
): Promise<Validation> {
  const parsed = typeof document === 'string' ? parseDocument(document) : undefined;
  if (parsed && !parsed.ok) {
    const { message, hint, line, column } = parsed.problem;
    const error: Issue = { level: 'error', code: 'DOCUMENT_SYNTAX', message, hint, at: { pointer: '' }, params: {} };
    return { valid: false, errors: [{ ...error, line, column }], warnings: [] };
  }
  const value = parsed ? parsed.value : document;
  const errors = (automationSchema.safeParse(value).error?.issues ?? []).map(({ message, path }): Issue => {
    return { level: 'error', code: 'NODE_FIELD_TYPE', message, at: { pointer: toPointer(path) }, params: {} };
  });
  if (errors.length > 0) return { valid: false, errors, warnings: [] };
  return { valid: true, errors, warnings: [], automation: value as Automation };
}

/** The part of a validation that is answered to a caller. */
export function toReport({ automation: _automation, ...report }: Validation): ValidationReport {
  return report;
}
