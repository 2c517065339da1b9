import { LIMITS } from '../../common/limits.js';
import { fieldsOfNodeType } from './field-tables.js';
import { yamlBlock } from './markdown.js';
import { AGENT_SAMPLE, BLOCK_SAMPLE, LLM_SAMPLE, PARENT_SAMPLE, TRANSFORM_SAMPLE } from './samples.js';

export const CORE_KINDS = ['transform', 'llm', 'agent', 'subautomation', 'block'] as const;
export type CoreKind = (typeof CORE_KINDS)[number];

interface NodePage {
  summary: string;
  /** What people call it when they search. */
  keywords: string;
  details: string;
  sample: string;
}

export const NODE_PAGES: Record<CoreKind, NodePage> = {
  transform: {
    summary: 'Runs JavaScript and outputs what it returns.',
    keywords: 'javascript js code script function map filter format parse calculate compute convert sum sort',
    details: `In \`code\`, **\`input\` is the node's own \`input\` mapping, not the run input**: map in what you need. \`nodes\`, and under
\`forEach\` \`item\` and \`index\`, are there too. Code holds no \`{{ }}\`. It must return a value other than null or undefined;
\`throw new Error('why')\` fails the node. It is synchronous ES2024 with \`Date\`, \`Math\`, \`JSON\`, \`Intl\` (in UTC),
\`URL\`, \`URLSearchParams\`, \`TextEncoder\`, \`TextDecoder\`, \`structuredClone\`, \`crypto.randomUUID()\` and
\`crypto.hash('sha256', text)\`, which gives hex. What \`console.log\` writes is in the step's record. It
has no \`fetch\`, \`require\`, timers or \`eval\`. Values cross as JSON, so return a date as text or a number.`,
    sample: TRANSFORM_SAMPLE,
  },
  llm: {
    summary: 'Asks a language model once.',
    keywords: 'ai prompt classify summarize summarise extract translate generate draft image pdf vision',
    details: `The output is \`{text}\`. With \`outputSchema\` it is the value that fits the schema, with no \`text\` around it; use one
whenever a later node needs a field. \`list_models\` names the models. The default mock is
\`{text: "MOCK_LLM_RESPONSE[<model>:<tag>]: <start of the prompt>"}\`, or the plainest value that fits the schema: the
first \`enum\` value, \`"mock"\`, 0, false, a list of one item, only the required keys.

\`files\` maps names to files. Images and PDFs go to the model as such, and others as their text. \`maxOutputTokens\`
limits the answer, and one that is cut fails. \`temperature\` and \`reasoningEffort\` are sent only to a model that takes them. An answer that does not fit goes back to the model once.`,
    sample: LLM_SAMPLE,
  },
  agent: {
    summary: 'Lets a model use tools until it has an answer.',
    keywords: 'ai assistant research autonomous skills memory chatbot',
    details: `The output is \`{text, files: [{name, storageId, size, contentType}], status}\`, or with \`outputSchema\` the value that
fits it. It takes the fields of \`llm\`, and can use only what its node lists:

- \`connectors\`: a connector (\`task\`), MCP server (\`mcp.crm\`) or API (\`api.shop\`) of \`list_connectors\`, with all its tools and resources.
- \`tools\`: a node type (\`task.get\`), a deployed automation (\`automation.<name>\`), or \`agent.write_file\`, which fills
  \`files\` in the output. Naming some tools of a listed connector narrows it to those.
- \`skills\`: slugs of \`list_skills\`, which it loads when it needs them.
- \`secrets\`: names of \`list_agent_secrets\`. It writes a placeholder in an http call's headers or query, and the value is
  put in at send time, for the secret's origin only.
- \`files\`: as on \`llm\`, but it reads on in a long one when it needs to. They, and \`input\` as JSON, follow the prompt.
- \`memory: {key: "{{ input.chatId }}"}\`: its latest prompts and answers under that key, in this automation's live runs.

Every write that it chooses waits for a person unless a rule of \`approval_policy\` lifts that, and is listed in the run's
effects. A tool's failure or rejection goes back to the model. \`retry\` and \`timeoutMs\` apply to each model call and tool
call. The step fails after ${LIMITS.agentTurns} turns, or if the model calls a tool that it was not granted. Its record lists the calls.

The default mock calls no tool and gives
\`{text: "MOCK_AGENT_RESPONSE[<model>:<tag>]: <start of the prompt>", files: [], status: "ok"}\`, or the plainest value of the schema.`,
    sample: AGENT_SAMPLE,
  },
  subautomation: {
    summary: 'Runs another automation and outputs its output.',
    keywords: 'child subworkflow workflow reuse nested',
    details: `\`input\` is the child's run input. Use a child for steps that several automations share. Save the child first, and
deploy it before its parent: a live run uses its deployed version unless \`name@N\` pins one, which must pass its own
tests when the parent is deployed. In a project with teams, a child must be installed there or pinned. A mock run executes
the child, with default mocks and the latest version if none is deployed; the child's effects are listed under
\`<node>/<inner node>\`. A parent's \`mocks\` cannot reach inside, so mock the whole node instead. Children nest
${LIMITS.childDepth} deep.`,
    sample: PARENT_SAMPLE,
  },
  block: {
    summary: 'Runs several nodes as one, in the same run: the body of a loop, a branch or a "try".',
    keywords: 'group steps loop body paging pagination paginate cursor poll try catch',
    details: `Its nodes read each other and outer nodes. They also read its \`item\`, \`index\` and \`previous\`, even in \`when\` and \`forEach\`,
unless an inner loop has its own. Outer nodes, and the block's own conditions, see only its \`output\`, in which a skipped
node is null. A skipped outer node skips only the inner nodes that read it. An inner node that fails without \`onError: continue\` fails
the block, whose \`error.node\` names it. Ids are unique in the document, so tests and edits name an inner node by its id.
Blocks nest ${LIMITS.blockDepth} deep.`,
    sample: BLOCK_SAMPLE,
  },
};

/** The section of the reference on one core node type. */
export function nodeReference(kind: CoreKind): string {
  const { summary, details, sample } = NODE_PAGES[kind];
  return [`### ${kind}`, summary, fieldsOfNodeType(kind), details, yamlBlock(sample)].join('\n\n');
}
