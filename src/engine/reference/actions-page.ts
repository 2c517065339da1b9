import type { ActionDefinition } from '../catalog/action.js';
import { BUILT_IN_ACTIONS } from '../catalog/built-in/index.js';
import { inlineCode } from './markdown.js';
import { propertiesTable, signature } from './schema-text.js';

const NOTATION = `Each table lists the keys of \`input\`; \`?\` marks an optional one, and any other is refused. A \`read\` changes nothing, a
\`write\` is listed under effects, and a \`pause\` makes the run wait.`;

/** Every built-in action under a heading of the given level, each followed by what `addendum` gives for it. */
export function actionsReference(heading: string, addendum?: (action: ActionDefinition) => string): string {
  const sections = BUILT_IN_ACTIONS.flatMap((action) => [
    `${heading} ${action.type} (${action.effect})`,
    action.description + (action.takesCredential ? ' Takes `credential` beside `input`.' : ''),
    propertiesTable(action.inputSchema),
    `Output: ${inlineCode(signature(action.outputSchema))}`,
    ...(addendum ? [addendum(action)] : []),
  ]);
  return [NOTATION, ...sections].join('\n\n');
}
