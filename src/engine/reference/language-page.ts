import { LIMITS } from '../../common/limits.js';
import { automationSchema, expectationSchema, expectedEffectSchema, testSchema } from '../document/automation.js';
import { DEFAULT_MOCK_NOW } from '../mock/mock-host.js';
import { controlFieldsTable, fieldsTable, limitsTable } from './field-tables.js';
import { yamlBlock } from './markdown.js';
import { CORE_KINDS, nodeReference } from './node-pages.js';
import { BRANCH_SAMPLE, ERROR_SAMPLE, FIRST_SAMPLE, LOOP_SAMPLE } from './samples.js';

function documentSection(): string {
  return `## The document

An automation is a YAML or JSON document: a list of nodes, an output and its tests.

${yamlBlock(FIRST_SAMPLE)}

In these tables a field that ends in \`?\` is optional, and \`[x]\` is a list of x.

${fieldsTable(automationSchema)}

Every node has an \`id\` (lowercase letters, digits and \`_\`, starting with a letter) and a \`type\`. You never declare edges:
a node runs after the nodes that it reads as \`nodes.<id>.output\`, and otherwise in the order listed. Spell the id out,
since \`nodes[name]\` makes no edge.

\`inputs\` is checked before each run. It fills in no defaults and converts no types, so write \`{{ input.limit ?? 10 }}\`.
Declare it: validation then catches a misspelt key. A trigger adds its own keys to the run input (such as
\`trigger\`, \`triggerKey\` and \`payload\`), so leave \`additionalProperties\` open when one starts the automation.

Never put a secret in a document; validation refuses it. A person stores a credential, and a node names it in
\`credential\`. To choose one at run time, write a template after a literal start: \`shop-{{ input.region }}\`.`;
}

const TEMPLATES = `## Templates

\`{{ expression }}\` is JavaScript. It works in any string of \`input\`, \`files\`, \`output\` and \`labels\`, and in \`prompt\`,
\`system\`, \`credential\`, \`forEach\` and conditions. Keys, \`model\` and \`automation\` are literal. A label reads only \`input\`.

| Name | Holds |
|---|---|
| \`input\` | The run input. In \`code\` it is the node's own \`input\` mapping instead. |
| \`nodes.<id>.output\` | That node's output; a list if it has \`forEach\` or \`collect\`. |
| \`nodes.<id>.error\`, \`.errors\` | Why it failed, and its failed items. See Errors below. |
| \`item\`, \`index\` | Under \`forEach\`, the element and its position from 0. Not in \`when\` or \`forEach\` itself. |
| \`output\` | In \`repeatUntil\` and \`failWhen\`, the result that just came. |
| \`previous\` | Under \`repeatUntil\`, the output of the pass before; null in the first. |
| \`vars.<name>\` | A variable of the organization, as it was when the run began; undefined if there is none. |
| \`run\` | \`{id, url, startedAt}\`, the last in epoch ms, and \`callbackUrl(key?)\`. |

- A string that is one template keeps the value's type: \`"{{ input.seats * 2 }}"\` is a number, and \`"{{ input.tags }}"\`
  a list. If it gives undefined, its key is left out.
- With text around it, the value becomes text, and a list or object becomes JSON. Null or undefined then **fails the
  node**, so give a fallback: \`Hello {{ input.name ?? 'there' }}\`.
- Nothing is escaped for you. Put a URL's parameters in \`query\`, and wrap a path segment in \`encodeURIComponent\`.
- In YAML, quote a value that starts with \`{{\` or \`!\`, or that holds \`: \` or \` #\`. Write code and prompts below \`|\`.
  Quote text that looks like a number too, such as \`"01067"\` or \`"+41791234567"\`.`;

function flowSection(): string {
  return `## Conditions, loops and errors

These fields go on a node, beside \`id\` and \`type\`. \`retry\` is for reads, writes, \`llm\` and \`agent\`,
\`timeoutMs\` for those and \`transform\`, and \`idempotent\` for writes.
By default the first retry waits a second, and each further one twice as long.

${controlFieldsTable()}

**Skipping spreads.** A node that reads a skipped node in \`input\`, \`code\`, \`prompt\`, \`system\`, \`files\`, \`credential\` or
\`forEach\` is skipped too, even behind \`?.\`. \`join: any\` stops that. In conditions and in an \`output\` a skipped
node's output is null, so read it with \`?.\`. A node that does not read the skipped one still runs: give it a \`when\` of
its own.

**Conditions** are a bare expression or one template, such as \`input.count > 3\`.
\`when\` is tested once, before any item exists, so filter a list in \`forEach\` itself.

${yamlBlock(BRANCH_SAMPLE)}

**Loops.** \`forEach\` outputs the list of results, in item order; an empty list gives \`[]\`. With \`onItemError: continue\`
the node fails only if every item did and nothing reads its \`errors\`. \`repeatUntil\` outputs the last pass. Passes follow
at once; to poll, repeat a \`block\` that holds a \`wait.sleep\`.

${yamlBlock(LOOP_SAMPLE)}

**Paging.** A loop pages if its \`repeatUntil\` is on a block, or if it reads \`previous\` or has \`collect\`. It must then
reach its end. It fails with \`REPEAT_LIMIT\` at \`maxRepeats\` (default ${LIMITS.defaultPagingRepeats}), and with \`REPEAT_STUCK\` if, with no pause,
\`previous\` gives the same input twice running or goes round in a circle. Any other loop stops at \`maxRepeats\` (default
${LIMITS.defaultRepeats}) and succeeds, so check its result.

**Errors.** A failed node ends the run, and writes already made stay made. With \`onError: continue\` the run goes on and
the node counts as skipped; react to it with \`when: nodes.<id>.error\`, as \`elseOf\` answers only to a \`when\`. \`error\` is
null or \`{reason, message, mayHaveArrived, status?, body?}\`. Under \`forEach\`, \`errors\` lists those of the failed items,
each with its \`index\`. Reading either spreads no skip. \`mayHaveArrived\` is false only if nothing was written by any
item, pass, inner node or child of it. \`failWhen\` turns an answer into the failure \`FAIL_WHEN\`; a write
that fails so has arrived, and is retried only if it is \`idempotent\`. To fail a run on purpose, as after an undo, \`throw\`
in a transform.

${yamlBlock(ERROR_SAMPLE)}

**Live runs** survive restarts. Reads and model calls that do not depend on each other overlap. A write, a pause, a
child or an agent waits for every node before it. A write is never sent twice unasked: if its outcome is unknown, the
run waits for a person, whatever \`retry\` says. A POST or PATCH that gets 500 fails, and is retried only if the node
sets its own \`Idempotency-Key\` header. A write with \`idempotent: true\` is retried like a read, and after a crash is
sent again with the same key, without a person.`;
}

function testsSection(): string {
  return `## Tests

A test is a mock run. Transforms, templates and children really execute; every action, model and agent answers with a
mock, and nothing leaves. The clock stands at ${new Date(DEFAULT_MOCK_NOW).toISOString()} unless \`now\` moves it, and
\`Math.random\` and \`crypto.randomUUID\` are seeded. A failing test blocks a deploy. A passing one
says nothing about credentials or what a real service answers.

${fieldsTable(testSchema)}

- A mock is the node's **whole output**, though it may leave out keys that nothing reads. The default mock of \`http.get\`
  only echoes the request, so a test of code that reads the response needs \`mocks: {<id>: {body: …}}\`.
- Under \`forEach\`, give a list with one output for each item. A \`failures\` entry fails every item.
- A mock answers every pass of a loop alike. To vary the answers, use \`sequences\`.
- A key of \`failures\` may name one call: \`put[7]\` is an item, \`page[:2]\` a pass, and \`pages[:2].put[7]\` an item within a
  block's pass. That call takes no entry of a sequence. A value may be the error that the document is to read, as in
  \`{message: Not found, status: 404}\`.
- In \`expect\`, a node in a block that loops has \`failed\` if it ever did, or else \`ran\` if it ever did. A block's id also
  matches the effects and the failure of the nodes inside it.
- A mocked node still resolves and checks its input, and still lists its effect.

\`expect\` takes these keys. Without \`failure\` the run must succeed; with it, leave out \`output\` and \`outputIncludes\`.

${fieldsTable(expectationSchema)}

Writes, \`llm\` calls and \`agent\` calls are effects; reads, pauses and transforms are not. Each entry of \`effects\` needs
one effect that matches; order and number are not checked. In \`outputIncludes\` and \`inputIncludes\` an object may have
more keys, but a list must have the same length, and a string must be equal.

${fieldsTable(expectedEffectSchema)}`;
}

/** The language itself, whichever door a document comes through. `actions` ends the section on node types. */
export function languageReference(actions: string): string {
  return [
    documentSection(),
    TEMPLATES,
    flowSection(),
    '## Node types',
    ...CORE_KINDS.map(nodeReference),
    `### Actions

Any other \`type\` is an action, \`<connector>.<action>\`. Its arguments go under \`input\`, and are checked against its
schema before each call. A registered MCP server's tool is the action \`mcp.<server>.<tool>\`.

An imported API's operation is \`api.<name>.<operation>\`. Its input is \`{path?, query?, headers?, body?}\`, with
\`responseType\` and \`okStatuses\` as for \`http.get\`, whose output it has. A key that the API's document does not list is
refused, and a null in \`query\` is not sent. The API brings its credential, unless the node names another.`,
    actions,
    testsSection(),
    '## Limits',
    limitsTable(),
  ].join('\n\n');
}
