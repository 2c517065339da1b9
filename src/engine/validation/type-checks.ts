import {
  asObject,
  fromPointer,
  isJsonObject,
  type Json,
  type JsonSchema,
  toPointer,
  valueAtPointer,
} from '../../common/json.js';
import { bodyFieldOf, httpSend } from '../catalog/built-in/http.js';
import type { PlannedNode, Site } from '../plan/plan.js';
import { templatesOf, type ValuePlan } from '../plan/value-plan.js';
import type { Violation } from '../schema/check-value.js';
import { schemaToCheck } from '../schema/excerpt-schema.js';
import { typeClash } from '../types/clash.js';
import { inWords } from '../types/describe.js';
import { typeOfSchema } from '../types/from-schema.js';
import type { UnknownMember } from '../types/infer-script.js';
import { memberNames } from '../types/members.js';
import { ANY_LIST, fieldOf, Kind, type Type, UNKNOWN } from '../types/type.js';
import { type Context, placeIn } from './context.js';
import { clip, type IssueDetails, quote, quoteAll } from './issues.js';

/** Keywords whose verdict on a list or object can change once the templates inside it are resolved. */
const DEPENDS_ON_CONTENT = new Set(['anyOf', 'oneOf', 'not', 'if', 'contains', 'uniqueItems', 'enum', 'const']);
const MAX_PER_MAPPING = 10;

/** Reads of fields that do not exist, and values that their consumer cannot take. */
export function checkTypes(context: Context): void {
  const { plan, types, catalog, children, issues } = context;
  const probing = new Map<Site, boolean>();
  for (const { site, reader, member } of types.unknownMembers) {
    if (!probing.has(site)) probing.set(site, /\btypeof\b|\bisArray\b/.test(site.script.source));
    // Code that asks what kind of value it has may read, in a branch that is never taken, what only another kind has.
    if (probing.get(site) && (!member.holder.shape || member.key in [] || member.key in String.prototype)) continue;
    if (issues.hasErrorAt(placeIn(site, member.range))) continue;
    const code = member.holderSource === 'input' ? 'INPUT_KEY_UNKNOWN' : 'REF_UNKNOWN_FIELD';
    issues.add(code, () => describeUnknownMember(site, member, reader));
  }
  for (const planned of plan.all) {
    const { node, forEach, input } = planned;
    if (forEach?.template.single) checkFit(context, planned, forEach, ANY_LIST);
    const action = catalog.action(node.type);
    const childInputs = children.get(node.automation)?.inputs;
    if (action && input) checkMapping(context, planned, action.inputSchema, 'CONNECTOR_INPUT_INVALID');
    else if (childInputs) checkMapping(context, planned, childInputs, 'SUBAUTOMATION_INPUT_INVALID');
    if (node.type === httpSend.type) checkOneBody(context, planned);
  }
}

function checkOneBody({ issues }: Context, { id: nodeId, node, pointer }: PlannedNode): void {
  try {
    bodyFieldOf(node.input ?? {});
  } catch (error) {
    const hint = 'Keep one. `multipart` sends texts and files together.';
    issues.add('CONNECTOR_INPUT_INVALID', {
      message: (error as Error).message,
      hint,
      at: { pointer: `${pointer}/input` },
      nodeId,
    });
  }
}

function describeUnknownMember(site: Site, member: UnknownMember, reader?: PlannedNode): IssueDetails {
  const { key, holder, holderSource, range } = member;
  const names = memberNames(holder);
  const subject = holderSource === undefined ? 'The value' : quote(holderSource);
  let hint = names.length > 0 ? `It has ${quoteAll(names)}.` : 'It has no fields.';
  if (holder.kinds === Kind.list) hint = 'Pick an item first, as in `[0]`, or use `.map(…)`.';
  else if (!holder.shape) hint = 'Use the value itself.';
  if (holderSource === 'input' && site.field === 'code') {
    hint += ` In code, \`input\` is the node's own mapping: add \`input: {${clip(key)}: "{{ input.${clip(key)} }}"}\` to pass the run's.`;
  } else if (holderSource === 'input') {
    hint += ' Declare other keys under `inputs.properties`.';
  }
  return {
    message: `${subject} ${holder.shape ? '' : `is ${inWords(holder)}, which `}has no ${quote(key)}.`,
    hint,
    at: placeIn(site, range),
    nodeId: reader?.id,
    params: { field: site.field, key: clip(key), ...(holderSource && { ref: clip(holderSource) }) },
    typo: [key, names],
  };
}

/** Compares the templates of a value with what their places take. */
function checkFit(context: Context, planned: PlannedNode, value: ValuePlan, expected: Type): void {
  if (value.kind === 'list') {
    for (const item of value.items) checkFit(context, planned, item, expected.items ?? UNKNOWN);
  } else if (value.kind === 'object' && expected.shape) {
    for (const [key, member] of value.entries) checkFit(context, planned, member, fieldOf(expected.shape, key));
  } else if (value.kind === 'template') {
    const at = { pointer: value.pointer, ...(value.template.single && { range: value.template.single.range }) };
    const clash = typeClash(context.types.typeOfPlanned(value), expected);
    if (!clash || context.issues.hasErrorAt(at)) return;
    const field = clip([...fromPointer(value.pointer.slice(planned.pointer.length)), ...clash.path].join('.'));
    context.issues.add('TYPE_MISMATCH', {
      message: `${quote(field)} must be ${clash.expected}, but the template gives ${clash.actual}.`,
      at,
      nodeId: planned.id,
      params: { field, expected: clash.expected, actual: clash.actual },
    });
  }
}

function checkMapping(
  context: Context,
  planned: PlannedNode,
  schema: JsonSchema,
  code: 'CONNECTOR_INPUT_INVALID' | 'SUBAUTOMATION_INPUT_INVALID',
): void {
  const { id: nodeId, node, input } = planned;
  const base = `${planned.pointer}/input`;
  const isImported = context.catalog.action(node.type)?.isImported;
  const given = node.input ?? {};
  const violations = context.schemas.violations(schemaToCheck(given, schema, isImported), given);
  for (const violation of certainViolations(violations, base, input).slice(0, MAX_PER_MAPPING)) {
    const { path, keyword, message } = violation;
    const field = clip(['input', ...path].join('.'));
    const pointer = base + toPointer(path);
    const details: IssueDetails = {
      message: `${quote(field)} ${message} for ${quote(node.automation ?? node.type)}.`,
      at: keyword === 'required' ? { pointer, subject: 'missing' } : { pointer },
      nodeId,
      params: { field, keyword },
    };
    const keys = isAboutKey(violation) ? keysBeside(schema, path) : [];
    if (keys.length > 0) details.hint = `The keys here are ${quoteAll(keys)}.`;
    else if (isImported) details.hint = operationHint(node.type, path);
    if (isAboutKey(violation) && keyword !== 'required') {
      details.at.subject = 'key';
      details.typo = [path.at(-1)!, keys];
    }
    context.issues.add(code, details);
  }
  if (input) checkFit(context, planned, input, typeOfSchema(schema));
}

function operationHint(type: string, path: Violation['path']): string {
  const query = [`${type} input`, ...path.filter((key) => !/^\d+$/.test(key)).map(clip)].join('.');
  return `\`search_catalog {query: "${query}"}\` shows what fits. If the API's document is wrong, use \`http.send\`.`;
}

function isAboutKey({ keyword }: Violation): boolean {
  return keyword === 'required' || keyword === 'additionalProperties' || keyword === 'unevaluatedProperties';
}

function keysBeside(schema: JsonSchema, path: string[]): string[] {
  const followed = (part: Json | undefined): JsonSchema => {
    const target =
      isJsonObject(part) && typeof part.$ref === 'string' ? valueAtPointer(schema, part.$ref.slice(1)) : part;
    return asObject(target);
  };
  const { properties } = path
    .slice(0, -1)
    .reduce(
      (holder, key) => followed(valueAtPointer(holder, toPointer(/^\d+$/.test(key) ? ['items'] : ['properties', key]))),
      schema,
    );
  return isJsonObject(properties) ? Object.keys(properties) : [];
}

/** The violations that hold whatever the templates give, one for each place. */
function certainViolations(violations: Violation[], base: string, input?: ValuePlan): Violation[] {
  if (violations.length === 0) return violations;
  const templates = (input ? templatesOf(input) : []).filter(({ template }) => template.units.length > 0);
  const templated = new Set(templates.map(({ pointer }) => pointer));
  const isWithin = (inner: string, outer: string): boolean => inner === outer || inner.startsWith(`${outer}/`);
  const placed = violations.map((violation) => ({ violation, pointer: base + toPointer(violation.path) }));
  const undecided = placed.filter(
    ({ violation, pointer }) =>
      DEPENDS_ON_CONTENT.has(violation.keyword) &&
      templates.some((template) => template.pointer.startsWith(`${pointer}/`)),
  );
  const certain = new Map<string, Violation>();
  for (const { violation, pointer } of placed) {
    if (templated.has(pointer) && !isAboutKey(violation)) continue;
    if (undecided.some((outer) => isWithin(pointer, outer.pointer))) continue;
    const earlier = certain.get(pointer);
    const isAlternative = earlier?.keyword === 'type' && violation.keyword === 'type';
    const alternative = isAlternative && {
      ...earlier,
      message: earlier.message + violation.message.replace('must be', ' or'),
    };
    certain.set(pointer, alternative || (earlier ?? violation));
  }
  return [...certain.values()];
}
