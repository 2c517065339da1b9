import { cutTo } from '../../common/cut-to.js';
import { asObject, type JsonSchema } from '../../common/json.js';
import type { ActionDefinition, Catalog } from '../catalog/action.js';
import { ANSWER_BYTES } from '../record/answer-budget.js';
import { jsonBytes } from '../values/fit.js';
import { abridgeSchema, partOfSchema } from './abridge-schema.js';
import { CORE_KINDS, type CoreKind, NODE_PAGES, nodeReference } from './node-pages.js';
import { type SearchText, TextSearch } from './text-search.js';

export const CATALOG_KINDS = [...CORE_KINDS, 'connector'] as const;
export type CatalogKind = (typeof CATALOG_KINDS)[number];

/** A compact entry has no schemas, and only the start of its description. */
export interface CatalogEntry {
  type: string;
  kind: 'connector';
  description: string;
  effect: ActionDefinition['effect'];
  takesCredential?: boolean;
  inputSchema?: JsonSchema;
  outputSchema?: JsonSchema;
}

export interface CatalogListing {
  node_types: CatalogEntry[];
  hint?: string;
  reference?: string;
}

export interface CatalogMatches {
  matches: CatalogEntry[];
  hint?: string;
}

/** What is left of an answer beside its hint. */
const ENTRIES_BYTES = ANSWER_BYTES - 1000;
/** A search's answer is sent twice, as text and as a value, and an operation's schemas alone could fill any. */
const IMPORTED_MATCHES_BYTES = 4800;
const BEST_OPERATION_BYTES = 4200;
const OPERATION_BYTES = 6600;
const MAX_MATCHES = 8;
const SUMMARY_LENGTH = 160;
const CORE_HINT = `The core node types (${CORE_KINDS.join(', ')}) are explained by get_docs.`;
const SCHEMAS_HINT = 'search_catalog with a type as its query gives the schemas of that type.';
const PART_HINT =
  'Schemas are cut where they say `abridged`. The query `<type> input.body.<field>`, or `<type> output.body`, gives that part.';
const PART_QUERY = /^(\S+)\s+(input|output)((?:\.[^.\s]+)*)$/;

const bestEntries = new WeakMap<ActionDefinition, CatalogEntry>();
const searches = new WeakMap<readonly ActionDefinition[], TextSearch<ActionDefinition>>();
const coreSearch = new TextSearch(CORE_KINDS, (name) => ({ name, description: NODE_PAGES[name].keywords }));

/** The answer of get_catalog. One that would be too large is made compact, then cut, and says so. */
export function listCatalog(catalog: Catalog, options: { kind?: CatalogKind; compact?: boolean } = {}): CatalogListing {
  const { kind, compact } = options;
  if (kind !== undefined && kind !== 'connector') {
    const hint = `${kind} is a core node type, not a catalog entry: see reference, or get_docs for the whole language.`;
    return { node_types: [], hint, reference: nodeReference(kind) };
  }
  const all = catalog.actions();
  const listing = listActions(all, compact);
  const own = all.filter(({ isImported }) => !isImported);
  const isWhole = listing.node_types.length === all.length && (compact || listing.node_types[0]?.inputSchema);
  if (isWhole || own.length === all.length) return listing;
  const { node_types, hint } = listActions(own, compact);
  return {
    node_types,
    hint: `search_catalog finds the ${all.length - own.length} operations of imported APIs, which are not listed. ${hint}`,
  };
}

function listActions(actions: readonly ActionDefinition[], compact: boolean | undefined): CatalogListing {
  const full = compact ? undefined : entriesThatFit(actions, fullEntry);
  if (full?.length === actions.length) return { node_types: full, hint: CORE_HINT };

  const entries = entriesThatFit(actions, compactEntry);
  const hints = [SCHEMAS_HINT, CORE_HINT];
  if (entries.length < actions.length) {
    hints.unshift(
      `Only ${entries.length} of ${actions.length} types fit in one answer; search_catalog finds the rest.`,
    );
  }
  if (full) hints.unshift('The catalog is too large to list with schemas.');
  return { node_types: entries, hint: hints.join(' ') };
}

/** The answer of search_catalog. The index is kept for as long as the list that `catalog.actions()` gives. */
export async function searchCatalog(catalog: Catalog, query: string): Promise<CatalogMatches> {
  const exact = catalog.action(query.trim());
  if (exact) return withPartHint(exact.isImported ? abridgedEntry(exact, OPERATION_BYTES) : fullEntry(exact));
  const part = partEntry(catalog, query.trim());
  if (part) return withPartHint(part);

  const actions = catalog.actions();
  const search = searches.get(actions) ?? new TextSearch(actions, searchTextOf);
  searches.set(actions, search);
  const found = await search.find(query, MAX_MATCHES);
  const matches = found.some(({ isImported }) => isImported) ? briefEntries(found) : fullOrCompactEntries(found);
  const hints = (await coreSearch.find(query, 1)).map(coreKindHint);
  if (matches.some(({ inputSchema }, index) => !inputSchema || found[index]!.isImported)) hints.push(SCHEMAS_HINT);
  if (found.length === 0)
    hints.push('No action matches. http.get and http.send call any web API; get_catalog lists all.');
  return hints.length > 0 ? { matches, hint: hints.join(' ') } : { matches };
}

function fullOrCompactEntries(found: readonly ActionDefinition[]): CatalogEntry[] {
  const full = entriesThatFit(found, fullEntry);
  return [...full, ...found.slice(full.length).map(compactEntry)];
}

/** Only the best match has its schemas. */
function briefEntries([best, ...others]: readonly ActionDefinition[]): CatalogEntry[] {
  if (!bestEntries.has(best!))
    bestEntries.set(best!, best!.isImported ? abridgedEntry(best!, BEST_OPERATION_BYTES) : fullEntry(best!));
  const entry = bestEntries.get(best!)!;
  return [jsonBytes(entry) > IMPORTED_MATCHES_BYTES ? compactEntry(best!) : entry, ...others.map(compactEntry)];
}

/** The input gets most of the room, since a step cannot be written without it. */
function abridgedEntry(action: ActionDefinition, maxBytes: number): CatalogEntry {
  const inputSchema = abridgeSchema(action.inputSchema, maxBytes * 0.8);
  return {
    ...fullEntry(action),
    inputSchema,
    outputSchema: abridgeSchema(action.outputSchema, maxBytes - jsonBytes(inputSchema)),
  };
}

function partEntry(catalog: Catalog, query: string): CatalogEntry | undefined {
  const [, type = '', side, path = ''] = PART_QUERY.exec(query) ?? [];
  const action = catalog.action(type);
  if (!action?.isImported) return undefined;
  const field = side === 'input' ? 'inputSchema' : 'outputSchema';
  const part = partOfSchema(action[field], path.split('.').slice(1));
  return part && { ...compactEntry(action), [field]: abridgeSchema(part, OPERATION_BYTES) };
}

function withPartHint(entry: CatalogEntry): CatalogMatches {
  return { matches: [entry], ...(JSON.stringify(entry).includes('"abridged":true') && { hint: PART_HINT }) };
}

function coreKindHint(kind: CoreKind): string {
  return `The core node type ${kind} may fit: ${NODE_PAGES[kind].summary} get_docs explains it.`;
}

function searchTextOf(action: ActionDefinition): SearchText {
  const fieldsOf = ({ properties }: JsonSchema): string => Object.keys(asObject(properties)).join(' ');
  return {
    name: action.type,
    description: action.description.slice(0, 1000),
    keywords: action.keywords ?? fieldsOf(action.inputSchema),
  };
}

function compactEntry({ type, description, effect }: ActionDefinition): CatalogEntry {
  return { type, kind: 'connector', description: cutTo(description, SUMMARY_LENGTH), effect };
}

function fullEntry(action: ActionDefinition): CatalogEntry {
  const { description, takesCredential, inputSchema, outputSchema } = action;
  return {
    ...compactEntry(action),
    description,
    ...(takesCredential && { takesCredential }),
    inputSchema,
    outputSchema,
  };
}

function entriesThatFit(
  actions: readonly ActionDefinition[],
  toEntry: (action: ActionDefinition) => CatalogEntry,
): CatalogEntry[] {
  const entries: CatalogEntry[] = [];
  let bytes = 0;
  for (const action of actions) {
    const entry = toEntry(action);
    bytes += jsonBytes(entry) + 1;
    if (bytes > ENTRIES_BYTES) break;
    entries.push(entry);
  }
  return entries;
}
