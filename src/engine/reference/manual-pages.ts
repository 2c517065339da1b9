import type { JsonObject } from '../../common/json.js';
import type { ActionDefinition } from '../catalog/action.js';
import { stubForSchema } from '../mock/schema-stub.js';
import { actionsReference } from './actions-page.js';
import { AUTHORING_LOOP, STEP_BY_STEP } from './agent-guides.js';
import { languageReference } from './language-page.js';
import { inlineCode } from './markdown.js';
import { validationReference } from './validation-page.js';

const NOTICE = '<!-- Generated from src/engine/reference by `npm run docs`. -->';

const LANGUAGE_OPENING = `This is the reference for every field of a document, its tests and its limits. If you are new, begin with the
[tutorial](tutorial.md).`;

const ACTIONS_OPENING = `An action is a node that reaches outside its run. These come with every installation, and [imported APIs](apis.md) and
[MCP servers](mcp-servers.md) add more. To use one, give its name as a node's \`type\`:
\`{id: order, type: http.get, input: {url: https://shop.example.com/orders/7}}\`.`;

function defaultMock(action: ActionDefinition): string {
  const [input = stubForSchema(action.inputSchema) as JsonObject] = (action.inputSchema.examples ?? []) as JsonObject[];
  const [given, answered] = [input, action.mock(input)].map((value) => inlineCode(JSON.stringify(value)));
  return `In a mock run, ${given} gives ${answered}.`;
}

/** The pages of docs/ that share their source with get_docs, by file name. */
export function manualPages(): Record<string, string> {
  const language = languageReference('[Built-in actions](actions.md) lists those that every installation has.');
  return {
    'language.md': `${NOTICE}\n# The automation language\n\n${LANGUAGE_OPENING}\n\n${language}\n\n${AUTHORING_LOOP}\n\n${STEP_BY_STEP}\n`,
    'validation.md': `${NOTICE}\n${validationReference({ withFixes: false })}`,
    'actions.md': `${NOTICE}\n# Built-in actions\n\n${ACTIONS_OPENING}\n\n${actionsReference('##', defaultMock)}\n`,
  };
}
