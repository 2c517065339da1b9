import type { Literal } from 'acorn';
import { outlineOf } from './from-schema.js';
import {
  BOOLEAN,
  CONTAINER,
  Kind,
  NUMBER,
  present,
  STRING,
  type Type,
  UNDEFINED,
  union,
  UNKNOWN,
  without,
} from './type.js';

const COMPARISONS = new Set(['==', '!=', '===', '!==', '<', '<=', '>', '>=', 'in', 'instanceof']);

export function literalType({ value, regex, bigint }: Literal): Type {
  return regex || bigint ? UNKNOWN : outlineOf(value as string | number | boolean | null);
}

export function unaryResult(operator: string): Type {
  if (operator === '!' || operator === 'delete') return BOOLEAN;
  if (operator === 'typeof') return STRING;
  return operator === 'void' ? UNDEFINED : NUMBER;
}

export function binaryResult(operator: string, left: Type, right: Type): Type {
  if (operator === '&&') return union(without(left, CONTAINER), right);
  if (operator === '||' || operator === '??') return union(present(left), right);
  if (operator !== '+') return COMPARISONS.has(operator) ? BOOLEAN : NUMBER;
  if (left.kinds === Kind.string || right.kinds === Kind.string) return STRING;
  return (left.kinds | right.kinds) & (Kind.string | CONTAINER) ? union(STRING, NUMBER) : NUMBER;
}
