import type { Expression, Program } from 'acorn';
import { parseBodyTree, parseExpressionTree, type Range, type SyntaxProblem, toSyntaxProblem } from './parser.js';
import { findReads, type Reads } from './reads.js';
import { type Names, resolveNames } from './scope.js';

/** A piece of JavaScript: one expression of a template, or a transform's body. */
export interface Script extends Reads, Names {
  /** An expression's source is trimmed and safe to put in parentheses. */
  source: string;
  /** Where `source` lies within the field's string. Positions in `tree` count from its start. */
  range: Range;
  /** Absent exactly when `error` is present. */
  tree?: Expression | Program;
  error?: SyntaxProblem;
}

/** Parses `text[start, end)` as one expression. */
export function parseExpression(text: string, start: number = 0, end: number = text.length): Script {
  const span = text.slice(start, end);
  return toScript(span.trim(), start + span.length - span.trimStart().length, parseExpressionTree);
}

/** Parses a transform's body. It may declare `input`, `item` and the like itself, which hides ours. */
export function parseBody(code: string): Script {
  return toScript(code, 0, parseBodyTree);
}

function toScript(source: string, offset: number, parse: (source: string) => Expression | Program): Script {
  const range: Range = [offset, offset + source.length];
  try {
    const tree = parse(source);
    const { free, bindings } = resolveNames(tree);
    const { reads, dynamicNodes } = findReads(free, offset);
    return { source, range, tree, free, bindings, reads, dynamicNodes };
  } catch (thrown) {
    const error = toSyntaxProblem(thrown, source, offset);
    return { source, range, error, free: [], bindings: new Map(), reads: [], dynamicNodes: false };
  }
}
