import type { Pausable } from '../sliced-work.js';
import { endOfExpression } from './parser.js';
import { parseExpression, type Script } from './script.js';

export interface Template {
  text: string;
  /** Literal text and expressions, in order. */
  parts: (string | Script)[];
  /** The expressions among `parts`. */
  units: Script[];
  /** Set if there is one expression and only whitespace around it: its value keeps its type. */
  single?: Script;
  /** Where a `{{` that nothing closes starts. It is literal text. */
  unterminatedAt?: number;
}

// A broken unit may have been read to the end of the text, so only a few are tried.
const MAX_BROKEN_UNITS = 3;

/** Splits a string into text and `{{ … }}` expressions. */
export function* parseTemplate(text: string): Pausable<Template> {
  const template: Template = { text, parts: [], units: [] };
  let position = 0;
  let broken = 0;
  while (broken < MAX_BROKEN_UNITS) {
    const opener = text.indexOf('{{', position);
    if (opener < 0) break;
    const firstCloser = text.indexOf('}}', opener + 2);
    if (firstCloser < 0) {
      template.unterminatedAt = opener;
      break;
    }
    const { unit, closer } = readUnit(text, opener + 2, firstCloser);
    if (opener > position) template.parts.push(text.slice(position, opener));
    template.parts.push(unit);
    template.units.push(unit);
    if (unit.error) broken++;
    position = closer + 2;
    yield;
  }
  if (position < text.length) template.parts.push(text.slice(position));
  if (template.units.length === 1 && template.parts.every((part) => typeof part !== 'string' || !part.trim())) {
    template.single = template.units[0];
  }
  return template;
}

/** Parses `when` or `repeatUntil`: a template, or a bare expression, which counts as a single unit. */
export function* parseCondition(text: string): Pausable<Template> {
  const template = yield* parseTemplate(text);
  if (template.units.length > 0) return template;
  const single = parseExpression(text);
  return { text, parts: [single], units: [single], single };
}

function readUnit(text: string, start: number, firstCloser: number): { unit: Script; closer: number } {
  const first = { unit: parseExpression(text, start, firstCloser), closer: firstCloser };
  if (!first.unit.error || !text.includes('}}', firstCloser + 1)) return first;
  const length = endOfExpression(text.slice(start));
  const closer = length === undefined ? -1 : text.indexOf('}}', start + length);
  if (closer <= firstCloser) return first;
  const unit = parseExpression(text, start, closer);
  return unit.error ? first : { unit, closer };
}
