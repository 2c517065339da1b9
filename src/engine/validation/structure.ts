import { fromPointer, isJsonObject, type Json, type JsonObject, type JsonSchema } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import type { Catalog } from '../catalog/action.js';
import { isExternal } from '../catalog/external.js';
import { type Automation, type AutomationNode, nodeSchema } from '../document/automation.js';
import { placedNodes, splitAtNode } from '../document/node-places.js';
import {
  COMMON_FIELDS,
  COMPANION_FIELDS,
  CORE_TYPES,
  fieldsOfAction,
  RESERVED_NAME_SEGMENTS,
} from '../document/node-types.js';
import { findSecrets, isSecretAddress } from '../secrets/find-secrets.js';
import { clip, type IssueDetails, type Issues, quote, quoteAll } from './issues.js';
import type { SchemaChecks } from './schema-checks.js';
import { checkShape, nodeIdAt, withoutFaults } from './shape-issues.js';
import { checkSize } from './size-checks.js';

const MAX_SECRETS = 5;
const ADDRESS_HINT =
  'Store the address as a credential of the kind `secret-url`, name that in `credential`, and write `url: /`.';

interface Surroundings {
  catalog: Catalog;
  schemas: SchemaChecks;
  issues: Issues;
  isStored?: boolean;
}

/** Checks all that needs no parsing. Gives the well-formed part of the document, if there is one worth checking. */
export function checkStructure(document: unknown, surroundings: Surroundings): Automation | undefined {
  const { issues, schemas } = surroundings;
  if (!isJsonObject(document)) {
    issues.add('AUTOMATION_NOT_OBJECT', { message: 'The document is empty or not an object.', at: { pointer: '' } });
    return undefined;
  }
  checkSize(document, issues);
  if (issues.errors.length > 0) return undefined;

  checkSecrets(document, surroundings);
  const faults = checkShape(document, issues);
  if (!faults) return undefined;
  const checkSchema = (
    code: 'INPUTS_SCHEMA_INVALID' | 'OUTPUT_SCHEMA_INVALID',
    schema: Json | undefined,
    path: PropertyKey[],
    nodeId?: string,
  ): void => {
    const problem = isJsonObject(schema) ? schemas.problemOf(schema as JsonSchema) : undefined;
    if (!problem) return;
    const at = { pointer: `/${path.join('/')}${problem.pointer}` };
    issues.add(code, { message: `The schema is invalid: ${problem.message}.`, at, nodeId });
    faults.push(path);
  };
  checkSchema('INPUTS_SCHEMA_INVALID', document.inputs, ['inputs']);
  const firstUses = new Map<string, string>();
  for (const { node, pointer } of placedNodes(document)) {
    const path = fromPointer(pointer);
    const id = typeof node.id === 'string' ? clip(node.id) : undefined;
    checkSchema('OUTPUT_SCHEMA_INVALID', node.outputSchema, [...path, 'outputSchema'], id);
    for (const field of checkFields(node, pointer, id, surroundings)) faults.push([...path, field]);
    if (id !== undefined) checkUnique(id, pointer, firstUses, issues);
  }
  checkTopLevel(document, issues);
  // Plans are cached by object, and the caller may have edited this one since it was last planned.
  const automation = (faults.length > 0 ? withoutFaults(document, faults) : { ...document }) as Automation;
  return automation.nodes.length > 0 ? automation : undefined;
}

function checkSecrets(document: JsonObject, { issues, isStored }: Surroundings): void {
  for (const { kind, pointer, range, path } of findSecrets(document, MAX_SECRETS)) {
    const nodeId = splitAtNode(path)[1][0] === 'id' ? undefined : nodeIdAt(path, document);
    const addressHint = isSecretAddress({ kind }) ? ADDRESS_HINT : undefined;
    const hint = path[0] === 'tests' ? 'In a test, use a short stand-in such as `test-token`.' : addressHint;
    issues.add('SECRET_IN_DOCUMENT', {
      message: `This value looks like ${kind}.`,
      at: { pointer, range },
      nodeId,
      hint,
      level: isStored ? 'warning' : 'error',
    });
  }
}

function checkTopLevel({ name, version, labels, output }: JsonObject, issues: Issues): void {
  const [first = ''] = typeof name === 'string' ? name.split('/', 1) : [];
  if (RESERVED_NAME_SEGMENTS.includes(first)) {
    const message = `Names whose first segment is ${quote(first)} are reserved.`;
    issues.add('AUTOMATION_NAME_RESERVED', { message, at: { pointer: '/name', range: [0, first.length] } });
  }
  const count = isJsonObject(labels) ? Object.keys(labels).length : 0;
  if (count > LIMITS.labels) {
    const message = `There are ${count} labels, and the limit is ${LIMITS.labels}.`;
    issues.add('LABELS_INVALID', { message, at: { pointer: '/labels' }, params: { count, limit: LIMITS.labels } });
  }
  if (version === undefined) {
    issues.add('VERSION_MISSING', {
      message: '`version` is missing.',
      at: { pointer: '/version', subject: 'missing' },
    });
  }
  if (output === undefined) {
    const message = '`output` is missing, so every run gives null.';
    issues.add('OUTPUT_MISSING', { message, at: { pointer: '/output', subject: 'missing' } });
  }
}

function checkUnique(nodeId: string, pointer: string, firstUses: Map<string, string>, issues: Issues): void {
  const first = firstUses.get(nodeId);
  if (first === undefined) return void firstUses.set(nodeId, pointer);
  issues.add('NODE_ID_DUPLICATE', {
    message: `An earlier node has the id ${quote(nodeId)} too.`,
    at: { pointer: `${pointer}/id` },
    nodeId,
    related: [{ role: 'source', nodeId, at: { pointer: `${first}/id` } }],
  });
}

/** Checks which fields a node has against its type, and gives those that do not belong. */
function checkFields(
  node: JsonObject,
  pointer: string,
  nodeId: string | undefined,
  { catalog, issues, isStored }: Surroundings,
): string[] {
  for (const [field, needs] of COMPANION_FIELDS) {
    if (node[field] === undefined || node[needs] !== undefined) continue;
    const [message, hint] = [
      `\`${field}\` does nothing without \`${needs}\`.`,
      `Add \`${needs}\`, or remove \`${field}\`.`,
    ];
    issues.add('NODE_FIELD_TYPE', { message, hint, at: { pointer: `${pointer}/${field}` }, nodeId, params: { field } });
  }
  const { type } = node;
  if (typeof type !== 'string') return [];
  const action = catalog.action(type);
  const fields = CORE_TYPES.get(type) ?? (action && fieldsOfAction(action));
  if (!fields) {
    issues.add('UNKNOWN_NODE_TYPE', () => ({
      message: `There is no node type ${quote(type)}.`,
      at: { pointer: `${pointer}/type` },
      nodeId,
      params: { type: clip(type) },
      ...typeAdvice(type, catalog),
    }));
    return [];
  }
  for (const field of fields.required) {
    const value = node[field];
    if (typeof value === 'string' ? value.trim() !== '' : value !== undefined) continue;
    issues.add('NODE_MISSING_FIELD', {
      message: `A node of type ${quote(type)} needs \`${field}\`.`,
      hint: `Add \`${field}\`. ${nodeSchema.shape[field].description}`,
      at: { pointer: `${pointer}/${field}`, subject: 'missing' },
      nodeId,
      params: { field },
    });
  }
  const { maxTimeoutMs = Infinity } = fields;
  if (typeof node.timeoutMs === 'number' && node.timeoutMs > maxTimeoutMs) {
    issues.add('NODE_FIELD_TYPE', {
      message: `The \`timeoutMs\` of a ${quote(type)} may be at most ${maxTimeoutMs}.`,
      hint: 'Lower it. Under `forEach`, each item has that much time.',
      at: { pointer: `${pointer}/timeoutMs` },
      nodeId,
      params: { field: 'timeoutMs' },
    });
  }
  const own = [...fields.required, ...fields.optional];
  // A tool that wrote when the version was stored may count as a read by now.
  if (isStored && action) own.push('idempotent');
  const foreign = (Object.keys(node) as (keyof AutomationNode)[]).filter(
    (field) => !COMMON_FIELDS.includes(field) && !own.includes(field) && Object.hasOwn(nodeSchema.shape, field),
  );
  for (const field of foreign) {
    issues.add('NODE_UNKNOWN_FIELD', {
      message: `A node of type ${quote(type)} does not take \`${field}\`.`,
      hint: `Remove it. ${foreignAdvice(type, field) ?? `This type's own fields are ${quoteAll(own)}.`}`,
      at: { pointer: `${pointer}/${field}`, subject: 'key' },
      nodeId,
      params: { key: field },
    });
  }
  return foreign;
}

function foreignAdvice(type: string, field: string): string | undefined {
  if (field === 'idempotent') return 'Only an action that writes takes it.';
  if (field === 'nodes') return 'Only a node of type `block` holds others.';
  const isOfCall = field === 'retry' || field === 'timeoutMs';
  return type === 'block' && isOfCall ? 'It goes on each node inside the block that calls out.' : undefined;
}

function typeAdvice(type: string, catalog: Catalog): Pick<IssueDetails, 'typo' | 'hint'> {
  // By its spelling, `http.post` is nearest to `http.get`, which would drop the write.
  const method = /^http\.(post|put|patch|delete)$/i.exec(type)?.[1];
  if (method) return { hint: `Use \`http.send\`, with \`method: ${method.toUpperCase()}\` in its \`input\`.` };
  const types = catalog.actions().map((action) => action.type);
  const connector = type.includes('.') ? type.slice(0, type.lastIndexOf('.')) : type;
  const siblings = types.filter((known) => known.startsWith(`${connector}.`));
  if (siblings.length === 0 && isExternal(type)) {
    const hint = `Nothing of ${quote(connector)} is known here. list_connectors shows what is set up.`;
    return { typo: [type, types], hint };
  }
  const hint = siblings.length > 0 ? `The actions of ${quote(connector)} are ${quoteAll(siblings)}.` : undefined;
  return { typo: [type, siblings.length > 0 ? siblings : [...CORE_TYPES.keys(), ...types]], hint };
}
