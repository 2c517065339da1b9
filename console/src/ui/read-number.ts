import { fieldRefusal } from '../api/refusal';

const WHOLE = /^[+-]?\d+$/;
const DECIMAL = /^[+-]?(?:\d+\.?\d*|\.\d+)$/;
/** A double holds this many digits exactly. */
const EXACT_DIGITS = 15;

/**
 * The number that a text spells, or undefined. No character is ever skipped: `1,5` is none, and neither is `1.000`
 * where a whole number is due, since it may mean a thousand.
 */
export function readNumber(typed: string, type: 'integer' | 'number'): number | undefined {
  const text = typed.trim();
  const value = Number(text);
  if (WHOLE.test(text)) return Number.isSafeInteger(value) ? value : undefined;
  if (type === 'integer' || !DECIMAL.test(text)) return undefined;
  return String(value) === text || text.replaceAll(/\D/g, '').length <= EXACT_DIGITS ? value : undefined;
}

/** Reads a field that may be left empty, which gives null. A mistake appears at the field. */
export function readOptionalInteger(field: string, text: string): number | null {
  const value = text.trim() === '' ? null : readNumber(text, 'integer');
  if (value === undefined) throw fieldRefusal(field, 'Enter a whole number, in digits only.');
  return value;
}
