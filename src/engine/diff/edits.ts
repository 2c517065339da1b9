import jsonPatch from 'fast-json-patch';
import { z } from 'zod';
import { fromPointer, isJsonObject, type Json, toPointer, valueAtPointer } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { nearest } from '../../common/nearest.js';
import { assertFit, UnfitValueError } from '../../common/parse-json.js';
import { Refusal } from '../../common/refusal.js';
import { NODE_ID } from '../document/automation.js';
import { placedNodes } from '../document/node-places.js';
import { anyJson } from '../values/any-json.js';
import { sameValue } from './value-diff.js';

const pointer = z
  .string()
  .max(2000)
  .regex(/^(\/|$)/, 'Must be a JSON Pointer, such as /nodes/total/code.');

const editSchema = z.strictObject({
  op: z.enum(['add', 'remove', 'replace', 'move', 'copy', 'test']),
  path: pointer.describe(
    'JSON Pointer. `/nodes/<id>` stands for that node, also inside a block, and `-` for the end of a list.',
  ),
  from: pointer.optional().describe('For `move` and `copy`.'),
  value: anyJson.optional().describe('For `add`, `replace` and `test`.'),
});

export const editsSchema = z.array(editSchema).min(1).max(1000);

export type Edit = z.infer<typeof editSchema>;

class EditError extends Error {
  constructor(
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/**
 * Applies JSON Patch operations to a copy of the document, each to the result of the one before. The result still
 * needs validating. Throws EDIT_INVALID, naming the operation, if any cannot be applied.
 */
export function applyEdits(document: object, edits: readonly Edit[]): Json {
  const draft = new Draft(structuredClone(document) as Json);
  for (const [index, edit] of edits.entries()) {
    try {
      draft.apply(edit);
    } catch (error) {
      if (!(error instanceof EditError || error instanceof UnfitValueError)) throw error;
      const { op, path } = edit;
      const advice = error instanceof EditError && error.hint ? `${error.hint} ` : '';
      throw new Refusal('invalid', 'EDIT_INVALID', `edits[${index}] (${op} ${path}) failed: ${error.message}.`, {
        hint: `${advice}No edit was applied.`,
        data: { index, op, path },
      });
    }
  }
  return draft.value;
}

class Draft {
  private handledBytes = 0;

  constructor(public value: Json) {}

  apply({ op, path, from, value }: Edit): void {
    if (op === 'remove') return this.patch({ op, path: this.existing(path).pointer });
    if (op === 'move' || op === 'copy') {
      if (from === undefined) throw new EditError('it has no `from`');
      const source = this.existing(from);
      if (op === 'move' && this.resolve(path) === source.pointer) return;
      if (op === 'move' && this.resolve(path).startsWith(`${source.pointer}/`)) {
        throw new EditError('a value cannot move into itself');
      }
      if (op === 'move') this.patch({ op: 'remove', path: source.pointer });
      return this.put('add', this.resolve(path), source.value);
    }
    if (value === undefined) throw new EditError('it has no `value`');
    // `tests` is optional, and the first is added like any other.
    if (op === 'add' && path === '/tests/-' && valueAtPointer(this.value, '/tests') === undefined)
      return this.put(op, '/tests', [value]);
    if (op === 'add') return this.put(op, this.resolve(path), value);
    const target = this.existing(path);
    if (op === 'replace') return this.put(op, target.pointer, value);
    if (!sameValue(target.value, value)) throw new EditError('the document holds another value there');
  }

  private put(op: 'add' | 'replace', path: string, value: Json): void {
    // Each copy can double the document, so the limits are checked on the way.
    this.handledBytes += JSON.stringify(value).length;
    if (this.handledBytes > 2 * LIMITS.documentBytes) throw new EditError('the edits write more than a document holds');
    const segments = fromPointer(path);
    assertFit(value, LIMITS.nesting, [...segments]);
    const parent = this.existing(toPointer(segments.slice(0, -1))).value;
    const key = segments.at(-1) ?? '-';
    if (typeof parent !== 'object' || parent === null) throw new EditError('its parent is no mapping or list');
    if (Array.isArray(parent) && key !== '-' && !(/^(0|[1-9]\d*)$/.test(key) && Number(key) <= parent.length)) {
      throw new EditError(`the list has no position "${key}"`, `Use 0 to ${parent.length}, or "-" to append.`);
    }
    this.patch({ op, path, value: structuredClone(value) });
  }

  private patch(operation: jsonPatch.Operation): void {
    if (/\/(__proto__|constructor\/prototype)(\/|$)/.test(operation.path)) {
      throw new EditError('a path cannot lead through this key', 'Replace the mapping that holds it.');
    }
    this.value = jsonPatch.applyOperation(this.value, operation).newDocument;
  }

  private existing(path: string): { pointer: string; value: Json } {
    const resolved = this.resolve(path);
    const value = valueAtPointer(this.value, resolved);
    if (value !== undefined) return { pointer: resolved, value };
    throw new EditError(`the document has nothing at ${path}`, '`add` creates a key, but its parent must exist.');
  }

  /** Puts a node's place, at any depth below `base`, in place of its id. */
  private resolve(path: string, base: string = ''): string {
    const [section, id = '', ...rest] = fromPointer(path);
    const holder = valueAtPointer(this.value, base);
    if (section !== 'nodes' || !isJsonObject(holder) || !Array.isArray(holder.nodes)) return base + path;
    if (/^\d+$/.test(id)) return this.resolve(toPointer(rest), `${base}/nodes/${id}`);
    if (!NODE_ID.test(id)) return base + path;
    const placed = placedNodes(holder);
    const found = placed.find(({ node }) => node.id === id);
    if (found) return this.resolve(toPointer(rest), base + found.pointer);
    const suggestion = nearest(
      id,
      placed.flatMap(({ node }) => (typeof node.id === 'string' ? node.id : [])),
    );
    const hint = suggestion ? `Did you mean "${suggestion}"?` : `To append a node, add it at ${base}/nodes/-.`;
    throw new EditError(`there is no node "${id}"`, hint);
  }
}
