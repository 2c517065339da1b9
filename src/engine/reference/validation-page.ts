import { type CodeDefinition, CODES } from '../validation/codes.js';
import { MAX_ISSUES } from '../validation/issues.js';
import { inlineCode, table } from './markdown.js';

/** An issue carries its fix as `hint`, so the manual's tables do without. */
export function validationReference({ withFixes }: { withFixes: boolean }): string {
  const columns = withFixes ? 3 : 2;
  const codesTable = (belongs: (definition: CodeDefinition) => boolean): string =>
    table(
      ['Code', 'Meaning', 'Fix'].slice(0, columns),
      Object.entries<CodeDefinition>(CODES)
        .filter(([, definition]) => belongs(definition))
        .map(([code, { meaning, fix }]) => [inlineCode(code), meaning, fix].slice(0, columns)),
    );
  return `# Validation

\`validate_automation\` checks a document without running it, and answers \`{valid, errors, warnings, live, analysis?, types?}\`.
Errors block a save and a deploy. Warnings never do, but most name a run that would fail or a test that proves nothing.
Where a value's type is unknown, such as the body of an HTTP response, validation says nothing about it: only a test
with a realistic mock checks that.

Each issue says where it is and how to fix it. \`tale-mcp validate\` prints one like this:

\`\`\`text
total.yaml:5:13: error REF_UNKNOWN_NODE: There is no node \`ordr\`.
  5 | output: "{{ nodes.ordr.output.body }}"
    |             ^
  Did you mean \`order\`? Use the id of a node of this document.
\`\`\`

Pass \`detail: []\` for the issues alone. Details that would take the answer past 200,000 characters are left out, and
\`note\` names them. Errors in the document's structure can hide others, so validate again after a
fix. At most ${MAX_ISSUES} errors and ${MAX_ISSUES} warnings are listed, and \`omitted\` counts the rest.

## YAML and JSON text

Text that opens with \`{"\` must be JSON, which has no comments and no comma after the last member. In YAML, each of
these is a \`DOCUMENT_SYNTAX\` error that names its line. Put the value in quotes.

| Written | YAML would read |
|---|---|
| \`01067\`, \`+41791234567\`, \`0x1F\`, \`0o17\`, \`12e3\`, \`3.\` | A number, without its spelling. \`2.10\`, \`1e6\` and \`2.5e3\` pass as numbers. |
| \`#alerts\`, \`Order #{{ n }} is late\` | Null, and \`Order\`. Start a comment with \`# \`. |
| \`{ text: Hello, world }\`, \`{name}\` | A key without a value |
| \`~\`, \`>\` | Null, and empty text |
| \`&more text\` with no alias, \`! input.done\` | The text without its first word |

A version keeps its text, so a secret in a comment is refused like one in a value.

## Reading an issue

| Field | Holds |
|---|---|
| \`code\`, \`level\` | A code from the tables below; \`error\` or \`warning\`. |
| \`message\`, \`hint\` | What is wrong, and how to fix it. |
| \`nodeId\` | The node, if the issue is in one. |
| \`at.pointer\` | A JSON Pointer into the document, such as \`/nodes/2/input/url\`. |
| \`at.range\` | \`[start, end)\` within that string, in UTF-16 units. |
| \`at.subject\` | \`key\` if the key is at fault and not its value; \`missing\` if it is absent. |
| \`line\`, \`column\` | The place, counted from 1, if the document was given as text. |
| \`params\` | The names involved; \`suggestion\` is the nearest one to a misspelling. |
| \`related\` | Other places that take part, such as the condition that can skip a node. |

## What a live run would meet

\`live\`, which saves and deploys give too, has an entry for each node that calls an action, a model or a child.

| Field | Holds |
|---|---|
| \`node\` | Its id. Code, \`output\` and \`triggers.<key>\` get an entry only if they are blocked. |
| \`approval\` | \`waits\` for a person; \`lifted\` by a grant or the approval policy; or \`none\`. A child or an agent has the gravest of what it can call. |
| \`blocked\` | Each reason why it would fail: the outbound guard refuses its address, or a credential, variable, model, skill or server is missing. |
| \`credentials\` | Those that a credential chosen at run time can be. |

Nothing is sent and no name is looked up, so a host that comes from the run's input, or whose name stands for a private
address, is judged only by the run. A variable that is read with \`??\` may be missing.

## Analysis

\`analysis.nodes.<id>\` says whether a node can run (\`reachable\`), whether it runs on every successful path
(\`alwaysRuns\`), what can skip it (\`maySkip\`), whether its failure \`halts\` the run, \`continues\` or
\`fails-block\` (\`failureHandling\`), and what it \`reads\` and is \`readBy\`. A node inside a block names it as \`parent\`.

\`analysis.paths.success\` lists the ways through the document, each with the nodes that \`ran\` and were \`skipped\`; \`count\`
is how many there are. A path's id names the conditions and tolerated failures that lead to it, as in
\`when:book=1|fail:pay=0\`. A test's result carries the id of the path that it took, so the two together show which paths
have no test. With very many conditions the paths are not listed, and \`truncated\` is true. A document with a cycle has
no analysis.

Only the document's own nodes decide a path, since one inside a block can end differently in each pass. An inner node
is under \`ran\` or \`skipped\` if the path settles that, and otherwise under \`varies\`.

## Types

\`types\` holds JSON Schemas of the run input (\`inputs\`), of each node's output (\`nodes.<id>.output\`, with \`ts\` as a short
form) and of the result (\`output\`). A transform's type is inferred from its code, and a block's from its \`output\`. \`{}\` means unknown.

## Errors

${codesTable(({ level }) => level === 'error')}

## Warnings

${codesTable(({ level, needsServer }) => level === 'warning' && !needsServer)}

## Warnings about the organization

These compare a document with what its organization has. The offline commands never give them.

${codesTable(({ needsServer }) => needsServer === true)}
`;
}
