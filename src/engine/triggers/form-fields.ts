import { asObject, isJsonObject, type Json, type JsonSchema, valueAtPointer } from '../../common/json.js';
import type { Automation } from '../document/automation.js';
import { isFileSchema } from '../values/file-schema.js';
import { givenKeys, type KeyedTrigger, triggersOf } from './trigger-input.js';

type Control = 'line' | 'text' | 'number' | 'check' | 'choice' | 'choices' | 'lines' | 'file' | 'files' | 'json';

interface Entry {
  /** Its place in the run input. */
  path: string[];
  /** In the page and in what the browser sends. */
  name: string;
  label: string;
  help?: string;
  /** Whenever its group is given. */
  isRequired: boolean;
}

export interface FormField extends Entry {
  control: Control;
  /** Of the value, or of each one in a list. */
  schema: JsonSchema;
  initial?: Json;
}

/** An object of `inputs`. */
interface FormGroup extends Entry {
  control: 'group';
  entries: FormEntry[];
}

export type FormEntry = FormField | FormGroup;

const MAX_DEPTH = 3;
/** Groups that refer to one schema would otherwise multiply. */
const MAX_ENTRIES = 1000;
const LONGEST_LINE = 255;

/** What a form asks for: the properties of `inputs`, but for those that a trigger gives. */
export function formEntries(automation: Automation, form: KeyedTrigger): FormEntry[] {
  const { inputs = {} } = automation;
  const given = [form, ...triggersOf(automation)].flatMap((trigger) => Object.keys(givenKeys(trigger)));
  const taken = new Set([...given, 'triggerKey', ...Object.keys(form.definition.input ?? {})]);
  const reader = new EntryReader(inputs);
  return reader.entriesOf(reader.resolve(inputs), []).filter(({ path }) => !taken.has(path[0] as string));
}

export function fieldsIn(entries: FormEntry[]): FormField[] {
  return entries.flatMap((entry) => (entry.control === 'group' ? fieldsIn(entry.entries) : entry));
}

export function typeOf({ type }: JsonSchema): Json | undefined {
  return Array.isArray(type) ? type.find((name) => name !== 'null') : type;
}

/** `firstName` and `first_name` read as "First name". */
export function inPlainWords(name: string): string {
  const words = name.replaceAll(
    /([a-z\d])([A-Z])(?=[a-z])/g,
    (_, end: string, start: string) => `${end} ${start.toLowerCase()}`,
  );
  return words.replaceAll(/[-_]+/g, ' ').replace(/^./, (first) => first.toUpperCase());
}

class EntryReader {
  private count = 0;

  constructor(private readonly root: JsonSchema) {}

  resolve(schema: Json | undefined): JsonSchema {
    if (!isJsonObject(schema)) return {};
    const { $ref } = schema;
    const target = typeof $ref === 'string' && $ref.startsWith('#/') ? valueAtPointer(this.root, $ref.slice(1)) : null;
    return isJsonObject(target) ? { ...target, ...schema } : schema;
  }

  entriesOf({ properties, required }: JsonSchema, above: string[]): FormEntry[] {
    return Object.entries(asObject(properties)).flatMap(([key, property]) => {
      const schema = this.resolve(property);
      if (schema.readOnly === true || property === false) return [];
      const path = [...above, key];
      const entry = {
        path,
        name: path.map((part) => encodeURIComponent(part.toWellFormed()).replaceAll('.', '%2E')).join('.'),
        label: typeof schema.title === 'string' ? schema.title : inPlainWords(key),
        help: typeof schema.description === 'string' ? schema.description : undefined,
        isRequired: Array.isArray(required) && required.includes(key),
      };
      return this.complete(entry, schema);
    });
  }

  private complete(entry: Entry, schema: JsonSchema): FormEntry {
    const hasRoom = ++this.count < MAX_ENTRIES && entry.path.length < MAX_DEPTH;
    if (isJsonObject(schema.properties) && !isFileSchema(schema) && hasRoom)
      return { ...entry, control: 'group', entries: this.entriesOf(schema, entry.path) };
    if (typeOf(schema) !== 'array') return { ...entry, control: controlOf(schema), schema, initial: schema.default };
    const items = this.resolve(schema.items);
    return { ...entry, control: LIST_CONTROLS[controlOf(items)] ?? 'json', schema: items, initial: schema.default };
  }
}

const LIST_CONTROLS: Partial<Record<Control, Control>> = {
  file: 'files',
  choice: 'choices',
  line: 'lines',
  number: 'lines',
};

function controlOf(schema: JsonSchema): Control {
  if (isFileSchema(schema)) return 'file';
  if (Array.isArray(schema.enum)) return 'choice';
  const type = typeOf(schema) ?? (typeof schema.const === 'boolean' ? 'boolean' : 'string');
  if (type === 'boolean') return 'check';
  if (type === 'number' || type === 'integer') return 'number';
  if (type !== 'string' || schema.properties) return 'json';
  return Number(schema.maxLength) > LONGEST_LINE && schema.format === undefined ? 'text' : 'line';
}
