import type { z } from 'zod';
import { nearest } from '../common/nearest.js';
import { Refusal } from '../common/refusal.js';

export interface InputIssue {
  path: string;
  code: string;
  message: string;
}

const MAX_ISSUES = 50;
const MAX_PATH_LENGTH = 200;

export const dotted = (path: readonly PropertyKey[]): string => path.map(String).join('.').slice(0, MAX_PATH_LENGTH);

/** Checks outside input. Issues name places and rules, and never repeat a value. */
export function checkInput<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  spell = dotted,
): { data: z.output<Schema>; issues?: undefined } | { issues: InputIssue[] } {
  const parsed = schema.safeParse(value, { error: explain });
  if (parsed.success) return { data: parsed.data };
  return { issues: parsed.error.issues.flatMap((issue) => toInputIssues(issue, spell)) };
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined && issue.code !== 'custom') return 'Required';
  if (issue.code === 'unrecognized_keys') return JSON.stringify(Object.keys((issue.inst as z.ZodObject).shape));
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return undefined;
  return 'Fits none of the allowed forms';
}

function toInputIssues(issue: z.core.$ZodIssue, spell: typeof dotted): InputIssue[] {
  if (issue.code !== 'unrecognized_keys') {
    return [{ path: spell(issue.path), code: issue.code, message: issue.message }];
  }
  const known = JSON.parse(issue.message) as string[];
  return issue.keys.slice(0, MAX_ISSUES).map((key) => {
    const suggestion = nearest(key, known);
    const advice = suggestion ? `did you mean "${suggestion}"?` : `known here: ${known.join(', ') || 'none'}`;
    return { path: spell([...issue.path, key]), code: issue.code, message: `Unknown field; ${advice}` };
  });
}

export function invalidInput(code: string, issues: readonly InputIssue[], hint?: string): Refusal {
  const listed = issues.toSorted((a, b) => Number(a.path > b.path) - Number(a.path < b.path)).slice(0, MAX_ISSUES);
  const summary = listed.slice(0, 3).map(({ path, message }) => (path ? `${path}: ${message}` : message));
  return new Refusal('invalid', code, `${summary.join('; ')}${listed.length > 3 ? '; and more' : ''}`, {
    hint: hint ?? 'Fix each entry of data.issues and try again.',
    data: { issues: listed },
  });
}

/** For a field of a request's body that has the right shape, and is wrong all the same. */
export function invalidField(path: string, message: string, code = 'custom'): Refusal {
  return invalidInput('INVALID_BODY', [{ path, code, message }]);
}
