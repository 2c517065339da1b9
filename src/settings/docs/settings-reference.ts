import { EFFECTS } from '../effects.js';
import type { RegisteredPolicy } from '../policies/policy-registry.js';
import type { Policy } from '../policies/policy.js';
import { type Gate, opsOf, type SettingKind } from '../setting-kind.js';
import { describeFields } from './describe-fields.js';

const GUIDE = `# Settings

You act with the role of the key's holder, and the audit log records each change as theirs.

1. \`get_settings\` without arguments lists the kinds and whether you may read and write each.
2. \`get_settings {kinds, ids?, cursor?}\` gives each resource's \`key\`, \`config\` and \`hash\`.
3. \`plan_settings {changes}\` gives each change's action, diff, effects and risk, or its refusal. It writes nothing.
4. Show the person the plan, effects and risk first, and wait for their decision.
5. \`apply_settings {changes, expected}\`. \`expected\` maps each change's key to the hash that you read, or to null for a resource that you create.

A change is \`{kind, id?, op, config?, act?, args?}\`; a call takes up to 32. \`set\` replaces the whole resource with \`config\`, so send every field that should stay. \`delete\` removes it. \`act\` runs one of the kind's acts. A key is \`<kind>/<id>\`, or \`<kind>\` for a kind with one resource. A resource that was never saved is not listed.

\`\`\`json
{"changes": [{"kind": "branding", "op": "set", "config": {"accentColor": "#0b5fff"}}], "expected": {"branding": null}}
\`\`\`

An apply plans everything again first: one refusal or moved hash writes nothing. Changes then run in the order of the kinds below. The first failure stops the rest and undoes nothing; the refusal lists \`applied\`, \`failed\` and \`skipped\`.

## Secrets

No secret goes in or out. A stored secret, or a text that holds one, reads as \`{"masked": true, "preview": "…"}\`. Send the mask back to keep what is stored, or replace the whole value. A person enters a new secret in the console.`;

const CODES = {
  INVALID_ARGUMENTS:
    'A malformed call, an op or act that the kind lacks, or `expected` with other keys than the changes.',
  INVALID_CURSOR: 'The cursor is not one of this kind.',
  SETTINGS_STALE: 'The resource is not as you read it (`data.currentHash`). Read, plan and ask again.',
  SETTINGS_INVALID: 'A field is wrong, unknown or not enforced here; `data.issues` names up to 20.',
  SETTINGS_ID_REQUIRED: 'The change needs an id.',
  SETTINGS_ID_INVALID: 'The id has the wrong form or contradicts the config.',
  SETTINGS_IDS_REQUIRED: 'The kind is read by ids only.',
  SETTINGS_NOT_FOUND: 'There is no such resource.',
  SETTINGS_DUPLICATE: 'Two changes have the same key.',
  SETTINGS_KIND_UNAVAILABLE: 'This server does not serve the kind.',
  SETTINGS_TALE_ONLY: 'It cannot be changed with these tools, as with retention_policy and dsar_governance.',
  SECRET_ARGUMENT_REFUSED: 'The change holds a secret, or a mask with nothing behind it; `data.places` says where.',
  FORBIDDEN: 'Your role may not read or change this.',
  FORBIDDEN_DEVELOPER_SETTINGS: 'It needs the developer role or a higher one.',
  ORG_FORBIDDEN: 'You are not an active member of the organization.',
  RATE_LIMITED: 'Too many applies; wait `data.retryAfterMs`.',
  INTERNAL_ERROR: 'Give `data.requestId` to the operator.',
};

/** The `settings` docs topic. It is made from the definitions, so it lists exactly what this server enforces. */
export function settingsReference(kinds: SettingKind[], policies: RegisteredPolicy[]): string {
  const codes = Object.assign({ ...CODES }, ...[...kinds, ...policies].map((owner) => owner.codes)) as Record<
    string,
    string
  >;
  const effects = Object.entries(EFFECTS).map(([name, { risk, meaning }]) => `- \`${name}\` (${risk}): ${meaning}`);
  const sections = [
    GUIDE,
    '## Kinds',
    ...kinds.map(describeKind),
    '## Policies',
    'Each is a resource of `governance`, with its key as id.',
    ...policies.map(describePolicy),
    '## Effects and risk',
    "A change's risk (low, high or critical) is the highest of its kind's base risk and its effects. `unchanged` is low.",
    effects.join('\n'),
    '## Refusals',
    Object.entries(codes)
      .map(([code, meaning]) => `- \`${code}\`: ${meaning}`)
      .join('\n'),
  ];
  return `${sections.join('\n\n')}\n`;
}

function describeKind(kind: SettingKind): string {
  const role = (verb: string, gate: Gate): string => (typeof gate === 'string' ? ` ${verb}: ${gate} and above.` : '');
  const id = kind.ids ? `Id: \`${kind.ids.form}\`${kind.list ? '' : ', read by ids only'}.` : 'One resource, no id.';
  const rights = role('Read', kind.readers) + role('Write', kind.writers);
  const acts = Object.entries(kind.acts ?? {}).flatMap(([name, act]) => [
    `Act \`${name}\`: ${act.description}`,
    act.args && describeFields(act.args),
  ]);
  const facts = `${id} Ops: ${opsOf(kind).join(', ')}. Base risk: ${kind.baseRisk}.${rights}`;
  return [`### ${kind.name}`, `${kind.description} ${facts}`, describeFields(kind.config), ...acts]
    .filter(Boolean)
    .join('\n\n');
}

function describePolicy({ key, description, memberReadable, schema, unsaved }: Policy): string {
  const facts = `${memberReadable ? 'Members may read it. ' : ''}Until it is saved: \`${JSON.stringify(unsaved)}\``;
  return `### ${key}\n\n${description} ${facts}\n\n${describeFields(schema)}`;
}
