import type { AnyNode } from 'acorn';
import { type Json, toPointer, valueAtPointer } from '../../common/json.js';
import { humanAsk } from '../catalog/built-in/pauses.js';
import { isExternal } from '../catalog/external.js';
import type { PlannedNode, Site } from '../plan/plan.js';
import { parentOf } from '../syntax/parser.js';
import { comparedWith, type Read, staticKey, wholeRead } from '../syntax/reads.js';
import { type Context, forEachSite, placeIn, rangeOf, sourceAt } from './context.js';
import { clip, quote, quoteAll } from './issues.js';

/** Each comparison searches them. */
const MAX_CHOICES = 1000;

/** Comparisons with a text that the value can never be, so that one branch is never taken. */
export function checkChoices(context: Context): void {
  forEachSite(context.plan, (site, reader) => {
    for (const read of site.script.reads) {
      const others = candidatesFor(wholeRead(read));
      const choices = others.length > 0 ? choicesOf(context, site, read, reader) : undefined;
      if (!isListOfTexts(choices)) continue;
      for (const other of others) {
        if (other.type !== 'Literal' || typeof other.value !== 'string' || choices.includes(other.value)) continue;
        const [ref, text] = [sourceAt(site, read.range), other.value];
        context.issues.add('CHOICE_UNKNOWN', () => ({
          message: `${quote(ref)} is never ${quote(text)}.`,
          hint: `It is one of ${quoteAll(choices)}.`,
          at: placeIn(site, rangeOf(site, other)),
          nodeId: reader?.id,
          params: { field: site.field, ref: clip(ref), value: clip(text) },
          typo: [text, choices],
        }));
      }
    }
  });
}

/** What a value is held against: in a comparison, in the cases of a `switch`, or in `[…].includes(value)`. */
function candidatesFor(value: AnyNode): AnyNode[] {
  const user = parentOf(value);
  if (user?.type === 'SwitchStatement') return user.cases.flatMap(({ test }) => test ?? []);
  if (user?.type !== 'CallExpression' || user.callee.type !== 'MemberExpression')
    return [comparedWith(value) ?? []].flat();
  const { object, property, computed } = user.callee;
  const isSought = user.arguments[0] === value && staticKey(property, computed) === 'includes';
  return isSought && object.type === 'ArrayExpression' ? object.elements.filter((element) => element !== null) : [];
}

function choicesOf(
  { plan, types }: Context,
  { field }: Site,
  { root, nodeId, path }: Read,
  reader?: PlannedNode,
): Json | undefined {
  // In code, `input` is the node's own mapping.
  if (root === 'input') return field === 'code' ? undefined : enumAt(plan.automation.inputs, path);
  const source = root === 'output' ? reader : path[0] === 'output' ? plan.byId.get(nodeId ?? '') : undefined;
  // Nothing holds an API or an MCP server to the values that it lists.
  if (!source || isExternal(source.node.type)) return undefined;
  const inOutput = root === 'output' ? path : path.slice(1);
  if (source.node.type !== humanAsk.type) return enumAt(types.nodes.get(source.id)?.schema, inOutput);
  const choices = inOutput.join() === 'answer' ? source.node.input?.choices : undefined;
  return isListOfTexts(choices) && !choices.some((choice) => choice.includes('{{')) ? choices : undefined;
}

function enumAt(schema: Json | undefined, path: string[]): Json | undefined {
  const listed = valueAtPointer(schema ?? null, toPointer([...path.flatMap((key) => ['properties', key]), 'enum']));
  return Array.isArray(listed) && listed.length <= MAX_CHOICES ? listed.filter((value) => value !== null) : undefined;
}

function isListOfTexts(value: Json | undefined): value is string[] {
  return Array.isArray(value) && value.length <= MAX_CHOICES && value.every((item) => typeof item === 'string');
}
