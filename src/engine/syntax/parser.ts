import { type AnyNode, type Expression, type Options, Parser, type Program, type TokenType, tokTypes } from 'acorn';

/** UTF-16 offsets `[start, end)`. */
export type Range = [number, number];

export interface SyntaxProblem {
  message: string;
  range: Range;
}

// Every later walk of a tree recurses, and acorn searches a scope's names one by one.
const MAX_DEPTH = 400;
const MAX_DECLARATIONS = 5000;
const OPTIONS: Options = { ecmaVersion: 2024, ranges: true, allowHashBang: false };

/** What acorn offers to its plugins but leaves out of its types. */
interface PluginParser {
  type: TokenType;
  start: number;
  parse(): Program;
  nextToken(): void;
  parseExpression(): Expression;
  unexpected(): never;
  raise(position: number, message: string): never;
  declareName(name: string, binding: number, position: number): void;
}

class BoundedParser extends (Parser as unknown as new (options: Options, source: string) => PluginParser) {
  private declarations = 0;

  override declareName(name: string, binding: number, position: number): void {
    if (++this.declarations > MAX_DECLARATIONS) this.raise(position, `More than ${MAX_DECLARATIONS} variables`);
    super.declareName(name, binding, position);
  }
}

/** Parses the whole of `source` as one expression. Throws if it is not one. */
export function parseExpressionTree(source: string): Expression {
  const refuseTrailing = (block: boolean, _text: string, start: number, end: number): void => {
    if (!block && end === source.length) parser.raise(start, 'An expression cannot end with a // comment');
  };
  const parser: BoundedParser = new BoundedParser({ ...OPTIONS, onComment: refuseTrailing }, source);
  parser.nextToken();
  const tree = parser.parseExpression();
  if (parser.type !== tokTypes.eof) parser.unexpected();
  linkParents(tree, 0);
  return tree;
}

/** Parses the body of a function. Throws if it is not one. */
export function parseBodyTree(source: string): Program {
  const tree = new BoundedParser({ ...OPTIONS, allowReturnOutsideFunction: true }, source).parse();
  linkParents(tree, 0);
  return tree;
}

/** Where the first token after the expression that begins `text` starts, if an expression does begin it. */
export function endOfExpression(text: string): number | undefined {
  try {
    const parser = new BoundedParser(OPTIONS, text);
    parser.nextToken();
    parser.parseExpression();
    return parser.start;
  } catch {
    return undefined;
  }
}

/** Describes what a parse threw. `offset` is where `source` starts within its field. */
export function toSyntaxProblem(error: unknown, source: string, offset: number): SyntaxProblem {
  if (!(error instanceof SyntaxError)) {
    return { message: 'The code nests too deeply', range: [offset, offset + source.length] };
  }
  const { pos, raisedAt } = error as SyntaxError & { pos: number; raisedAt: number };
  const start = Math.max(0, Math.min(pos, source.length - 1));
  const end = Math.min(source.length, Math.max(raisedAt, start + 1));
  const message = pos >= source.length ? 'Unexpected end' : error.message.replace(/ \(\d+:\d+\)$/, '').slice(0, 200);
  return { message, range: [offset + start, offset + end] };
}

export function parentOf(node: AnyNode): AnyNode | undefined {
  return (node as { parent?: AnyNode }).parent;
}

export function childrenOf(node: AnyNode): AnyNode[] {
  const children: AnyNode[] = [];
  for (const key in node) {
    const member: unknown = node[key as keyof AnyNode];
    if (typeof member !== 'object' || key === 'parent' || key === 'range') continue;
    if (isNode(member)) children.push(member);
    else if (Array.isArray(member)) for (const element of member) if (isNode(element)) children.push(element);
  }
  return children;
}

function isNode(value: unknown): value is AnyNode {
  return typeof (value as AnyNode | null)?.type === 'string';
}

function linkParents(node: AnyNode, depth: number): void {
  if (depth > MAX_DEPTH) throw new RangeError('too deep');
  for (const child of childrenOf(node)) {
    linkParents(child, depth + 1);
    (child as { parent?: AnyNode }).parent = node;
  }
}
