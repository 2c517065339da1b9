import type { AnyNode, Identifier } from 'acorn';
import { credentialPrefix } from '../document/node-types.js';
import { canRead } from '../plan/nesting.js';
import { isStartField, loopSeenBy, type Plan, type PlannedNode, type Site } from '../plan/plan.js';
import { templatesOf, type ValuePlan } from '../plan/value-plan.js';
import { childrenOf, parentOf } from '../syntax/parser.js';
import { isProbed, isRoot } from '../syntax/reads.js';
import { isWritten } from '../types/mutation.js';
import { type Context, forEachSite, isExempt, placeIn, rangeOf } from './context.js';
import { clip, quote } from './issues.js';

/** The sandbox's globals, which are all that code finds besides its own scope. */
const GLOBALS = new Set(
  `AggregateError Array ArrayBuffer Atomics BigInt BigInt64Array BigUint64Array Boolean DataView Date Error EvalError
  FinalizationRegistry Float32Array Float64Array Function Infinity Int16Array Int32Array Int8Array Intl Iterator JSON Map
  Math NaN Number Object Promise Proxy RangeError ReferenceError Reflect RegExp Set SharedArrayBuffer String Symbol
  SyntaxError TypeError URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakRef WeakSet decodeURI
  decodeURIComponent encodeURI encodeURIComponent escape globalThis isFinite isNaN parseFloat parseInt undefined
  unescape atob btoa AsyncDisposableStack DOMException DisposableStack Float16Array InternalError SuppressedError
  URL URLSearchParams TextEncoder TextDecoder structuredClone crypto`.split(/\s+/),
);

/** What to do instead, for globals that authors know from browsers and Node.js. */
const REPLACEMENTS = new Map([
  ['console', "Only a transform's `code` has a log. The trace shows what an expression gave."],
  ['setTimeout', 'Pause with a `wait.sleep` node.'],
  ['setInterval', 'Repeat a block that holds a `wait.sleep` node.'],
  ['Buffer', 'For base64, use `btoa` and `atob`; for bytes, `TextEncoder`.'],
  ['performance', 'Use `Date.now()`.'],
  ['eval', 'To read JSON text, use `JSON.parse`.'],
  ['DOMParser', 'Read XML with a `file.read` node.'],
  ['env', 'Read plain values as `vars.<name>`. A secret is a credential, which a node names in `credential`.'],
  ['secrets', 'Code sees no secret. Store it as a credential, which a node names in `credential`.'],
  ...['fetch', 'axios', 'XMLHttpRequest'].map(
    (name) => [name, 'Call out with an `http.get` node, and read its output.'] as const,
  ),
  ...['moment', 'dayjs', 'luxon'].map((name) => [name, 'There are no libraries. Use `Date` and `Intl`.'] as const),
  ['_', 'There are no libraries. Use the methods of `Array` and `Object`.'],
]);

/** Syntax, forbidden calls and unknown names. */
export function checkScripts(context: Context): void {
  const { plan, issues } = context;
  forEachSite(plan, (site, reader) => {
    const { script, field } = site;
    if (isExempt(context, site)) return;
    if (script.error) {
      const message = `${field === 'code' ? 'The code' : 'The expression'} does not parse: ${script.error.message}.`;
      const details = { message, at: placeIn(site, script.error.range), nodeId: reader?.id, params: { field } };
      return issues.add(field === 'code' ? 'CODE_SYNTAX' : 'EXPR_SYNTAX', details);
    }
    const dynamicImport = script.source.includes('import') && find(script.tree!, 'ImportExpression', true);
    if (dynamicImport) reportIo(context, site, reader, 'import()', dynamicImport);
    checkNames(context, site, reader);
    if (field === 'code' && script.source.trim() && !returnsOrGivesUp(script.tree!)) {
      issues.add('CODE_NO_RETURN', {
        message: 'The code returns nothing.',
        at: { pointer: site.pointer },
        nodeId: reader?.id,
      });
    }
  });
  for (const { id, input, files, memory, prompt, system, credential, block } of plan.all) {
    for (const value of [input, files, memory, prompt, system, credential, block?.output.value])
      checkClosed(context, value, id);
  }
  for (const planned of plan.all) checkLiterals(context, planned);
  for (const value of [plan.output, plan.concurrencyKey, plan.labels]) checkClosed(context, value?.value);
}

function returnsOrGivesUp(tree: AnyNode): boolean {
  return alwaysThrows(tree) || find(tree, 'ReturnStatement', false) !== undefined;
}

/** Such code is there to fail the run. */
function alwaysThrows(node: AnyNode | null | undefined): boolean {
  switch (node?.type) {
    case 'ThrowStatement':
      return true;
    case 'Program':
    case 'BlockStatement':
      return node.body.some(alwaysThrows);
    case 'IfStatement':
      return alwaysThrows(node.consequent) && alwaysThrows(node.alternate);
    case 'TryStatement':
      return (
        alwaysThrows(node.finalizer) || (alwaysThrows(node.block) && alwaysThrows(node.handler?.body ?? node.block))
      );
    case 'SwitchStatement': {
      const bodies = node.cases.map(({ consequent }) => consequent);
      const fallsThrough = (body: AnyNode[]): boolean => body.length === 0 && body !== bodies.at(-1);
      return (
        node.cases.some(({ test }) => !test) && bodies.every((body) => fallsThrough(body) || body.some(alwaysThrows))
      );
    }
    default:
      return false;
  }
}

function find(node: AnyNode, type: AnyNode['type'], inFunctions: boolean): AnyNode | undefined {
  if (node.type === type) return node;
  if (!inFunctions && node.type.includes('Function')) return undefined;
  for (const child of childrenOf(node).reverse()) {
    const found = find(child, type, inFunctions);
    if (found) return found;
  }
  return undefined;
}

function reportIo({ issues }: Context, site: Site, reader: PlannedNode | undefined, what: string, node: AnyNode): void {
  const at = placeIn(site, rangeOf(site, node));
  issues.add('CODE_NO_IO', {
    message: `${quote(what)} does not exist here.`,
    at,
    nodeId: reader?.id,
    params: { ref: what },
  });
}

function ioOf(identifier: Identifier): string | undefined {
  const { name } = identifier;
  const parent = parentOf(identifier);
  if (name === 'process' && parent?.type === 'MemberExpression' && parent.object === identifier) return name;
  const isCalled = parent?.type === 'CallExpression' && parent.callee === identifier;
  return isCalled && (name === 'require' || name === 'fetch') ? `${name}()` : undefined;
}

function checkNames(context: Context, site: Site, reader?: PlannedNode): void {
  const { script, field } = site;
  // A body may test for a name, and one that it assigns becomes a global.
  const reported = new Set(script.free.filter(isProbed).map(({ name }) => name));
  const assigned = new Set(script.free.filter(isAssigned).map(({ name }) => name));
  const mayAddGlobals = script.free.some(({ name }) => name === 'globalThis');
  for (const identifier of script.free) {
    const { name } = identifier;
    if (name === 'console' && field === 'code') continue;
    // Reads of `item`, `index` and the like have codes of their own.
    if (GLOBALS.has(name) || (isRoot(name) && (name !== 'output' || field === 'repeatUntil' || field === 'failWhen')))
      continue;
    const io = ioOf(identifier);
    if (io) reportIo(context, site, reader, io, identifier);
    if (io || reported.has(name)) continue;
    reported.add(name);
    const mayRun = context.isStored || assigned.has(name) || mayAddGlobals || isInTry(identifier);
    context.issues.add(
      'EXPR_UNKNOWN_NAME',
      () => ({
        message: `${quote(name)} is not defined here.`,
        at: placeIn(site, rangeOf(site, identifier)),
        nodeId: reader?.id,
        params: { field, ref: clip(name) },
        ...nameAdvice(context, site, name, reader),
      }),
      mayRun ? 'warning' : 'error',
    );
  }
}

/** As opposed to changed, which needs it to exist. */
function isAssigned(identifier: Identifier): boolean {
  const parent = parentOf(identifier);
  if (parent?.type === 'AssignmentExpression') return parent.operator === '=' && parent.left === identifier;
  return parent?.type !== 'UpdateExpression' && isWritten(identifier);
}

function isInTry(node: AnyNode): boolean {
  const parent = parentOf(node);
  if (parent?.type === 'TryStatement' && parent.block === node && parent.handler) return true;
  return parent !== undefined && isInTry(parent);
}

function nameAdvice(
  { plan, types }: Context,
  site: Site,
  name: string,
  reader?: PlannedNode,
): { hint?: string; typo?: [string, string[]] } {
  const input = site.field === 'code' ? types.nodes.get(reader?.id ?? '')?.input : types.inputs;
  if (input?.shape?.fields.has(name)) return { hint: `Write \`input.${clip(name)}\`.` };
  const source = plan.byId.get(name);
  if (source && !isStartField(site.field) && canRead(reader, site.field, source))
    return { hint: `Write \`nodes.${clip(name)}.output\`.` };
  if (REPLACEMENTS.has(name)) return { hint: REPLACEMENTS.get(name) };
  if (name === 'output') return { hint: insteadOfOutput(plan, site, reader) };
  const locals = new Set([...site.script.bindings.keys()].map((identifier) => identifier.name));
  return { typo: [name, [...rootsAt(site, reader), ...locals, ...GLOBALS]] };
}

function insteadOfOutput(plan: Plan, { field }: Site, reader?: PlannedNode): string {
  if (loopSeenBy(reader, field, 'repeatUntil'))
    return 'Write `previous?.` in place of `output.`: it is the output of the pass before, and null in the first.';
  const where = '`output` exists only in `repeatUntil` and `failWhen`.';
  if (reader?.repeatUntil)
    return `${where} \`${field}\` is evaluated before the first pass, so test it in \`repeatUntil\`.`;
  const earlier = plan.all.slice(0, reader && field !== 'output' ? plan.all.indexOf(reader) : undefined);
  const source = isStartField(field) ? undefined : earlier.findLast((planned) => canRead(reader, field, planned));
  return `${where} ${source ? `Read a node, such as \`nodes.${source.id}.output\`.` : 'Read `input`.'}`;
}

function rootsAt({ field }: Site, reader?: PlannedNode): string[] {
  if (isStartField(field)) return ['input'];
  const roots = ['input', 'nodes', 'vars', 'run'];
  if (loopSeenBy(reader, field, 'forEach')) roots.push('item', 'index');
  if (loopSeenBy(reader, field, 'repeatUntil')) roots.push('previous');
  return roots;
}

function checkClosed({ issues }: Context, value: ValuePlan | undefined, nodeId?: string): void {
  for (const { pointer, template } of value ? templatesOf(value) : []) {
    const start = template.unterminatedAt;
    if (start === undefined) continue;
    const message = 'Nothing closes this `{{`, so it stays text.';
    issues.add('TEMPLATE_UNTERMINATED', { message, at: { pointer, range: [start, start + 2] }, nodeId });
  }
}

function checkLiterals({ issues, isStored }: Context, { id: nodeId, node, pointer }: PlannedNode): void {
  if (node.credential?.includes('{{') && !credentialPrefix(node.credential)) {
    issues.add('CREDENTIAL_PREFIX_MISSING', {
      message: '`credential` has no literal text before its template.',
      at: { pointer: `${pointer}/credential` },
      nodeId,
      level: isStored ? 'warning' : 'error',
    });
  }
  for (const field of ['model', 'modelProvider', 'harness'] as const) {
    if (!node[field]?.includes('{{')) continue;
    const message = `\`${field}\` is taken literally, so this template is never evaluated.`;
    issues.add('TEMPLATE_NOT_EVALUATED', {
      message,
      at: { pointer: `${pointer}/${field}` },
      nodeId,
      params: { field },
    });
  }
}
