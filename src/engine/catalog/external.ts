// The console reads these too, so this file imports nothing.

/** What an organization adds to its catalog, as the connectors `<family>.<name>`: MCP servers and imported APIs. */
const EXTERNAL_FAMILIES = ['mcp', 'api'] as const;

export type ExternalFamily = (typeof EXTERNAL_FAMILIES)[number];

export interface ExternalName {
  family: ExternalFamily;
  /** The server's or the API's name. */
  source: string;
  /** The tool or the operation. A connector's own name has none. */
  action?: string;
}

const EXTERNAL_NAME = new RegExp(`^(${EXTERNAL_FAMILIES.join('|')})\\.([^.]*)(?:\\.(.+))?$`, 's');

/** Reads a node type, a grant or a connector. It need not exist. */
export function parseExternal(name: string): ExternalName | undefined {
  const [, family, source, action] = EXTERNAL_NAME.exec(name) ?? [];
  return family ? { family: family as ExternalFamily, source: source!, action } : undefined;
}

export function isExternal(name: string): boolean {
  return EXTERNAL_FAMILIES.some((family) => name.startsWith(`${family}.`));
}

/** The servers or the APIs that these names speak of, in whole or in part. */
export function sourcesIn(names: readonly string[], family: ExternalFamily): string[] {
  const parsed = names.map(parseExternal);
  return [...new Set(parsed.flatMap((name) => (name?.family === family ? name.source : [])))];
}
