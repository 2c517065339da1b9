import type { ToolDefinition } from '../../engine/catalog/mcp-tool.js';

/** What a server lists under a name. With neither a definition nor a rejection, it lists nothing. */
export interface Offer {
  hash: string;
  definition?: ToolDefinition;
  rejection?: string;
}

export interface PinnedTool {
  name: string;
  requiresApproval: boolean;
  /** What automations are checked against. A tool that was never sound has none. */
  pin?: { hash: string; definition: ToolDefinition };
  /** Present while the server lists anything but the pin. The tool is then not called. */
  offer?: Offer;
}

export const MAX_TOOLS = 10_000;
const NOT_LISTED: Offer = { hash: 'removed' };

/** A new tool is pinned. One that is gone keeps its pin, so that it cannot come back changed and pass for new. */
export function reconcile(known: readonly PinnedTool[], offers: ReadonlyMap<string, Offer>): PinnedTool[] {
  const byName = new Map(known.map((tool) => [tool.name, tool]));
  const listed = [...offers].map(([name, offer]): PinnedTool => {
    const { pin, requiresApproval = false } = byName.get(name) ?? {};
    if (pin) return { name, requiresApproval, pin, ...(pin.hash !== offer.hash && { offer }) };
    const { hash, definition } = offer;
    return { name, requiresApproval, ...(definition ? { pin: { hash, definition } } : { offer }) };
  });
  const gone = known.filter(({ name, pin }) => pin && !offers.has(name));
  return [...listed, ...gone.map((tool) => ({ ...tool, offer: NOT_LISTED }))];
}

export function sameTools(a: readonly PinnedTool[], b: readonly PinnedTool[]): boolean {
  const states = (tools: readonly PinnedTool[]): string[] =>
    tools.map(({ name, pin, offer }) => `${pin?.hash} ${offer?.hash} ${name}`).sort();
  return states(a).join('\n') === states(b).join('\n');
}

/** Why steps cannot call a pinned tool now. */
export function whyHeld({ name, offer }: PinnedTool): string | undefined {
  if (!offer) return undefined;
  if (offer.rejection) return `The tool "${name}" has changed and is now rejected: ${offer.rejection}.`;
  if (!offer.definition) return `The server no longer lists the tool "${name}".`;
  return `The tool "${name}" is held: its definition has changed since it was pinned.`;
}
