import type * as Yaml from 'yaml';
import type { Place } from './issue.js';

const ESCAPE_LENGTHS: Record<string, number> = { x: 4, u: 6, U: 10 };

/** Where a place starts in the text: at its node, or, given a range, at that character of the node's string. */
export function offsetOf(
  yaml: typeof Yaml,
  text: string,
  { node, exact }: { node: Yaml.ParsedNode | null; exact: boolean },
  { range }: Place,
): number {
  if (!node) return 0;
  const [start, end] = node.range;
  if (!exact || !range || !yaml.isScalar(node) || typeof node.value !== 'string') return start;

  // Indentation and folding change only whitespace, so the other characters of value and source pair up in order.
  let remaining = node.value.slice(0, range[0]).replaceAll(/\s/g, '').length;
  let offset = node.type === 'PLAIN' ? start : start + 1;
  if (node.type?.startsWith('BLOCK')) offset = text.indexOf('\n', start) + 1;
  while (offset < end) {
    const { length, blank } = characterAt(text, offset, node.type);
    if (!blank && remaining-- === 0) return offset;
    offset += length;
  }
  return start;
}

function characterAt(text: string, offset: number, style?: Yaml.Scalar.Type): { length: number; blank: boolean } {
  const character = text.charAt(offset);
  if (style === 'QUOTE_SINGLE' && character === "'") return { length: 2, blank: false };
  if (style !== 'QUOTE_DOUBLE' || character !== '\\') return { length: 1, blank: /\s/.test(character) };
  const escaped = text.charAt(offset + 1);
  return { length: ESCAPE_LENGTHS[escaped] ?? 2, blank: /[nrtfv\s]/.test(escaped) };
}
