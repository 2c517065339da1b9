import { z } from 'zod';
import { BUILT_IN_ACTIONS } from '../../engine/catalog/built-in/index.js';
import { emailSend } from '../../engine/catalog/built-in/email.js';
import { httpSend } from '../../engine/catalog/built-in/http.js';
import { sqlExecute } from '../../engine/catalog/built-in/sql.js';
import { isExternal } from '../../engine/catalog/external.js';
import { text } from '../../infra/fields.js';
import { definePolicy } from '../../settings/policies/policy.js';

export const BUILT_IN_WRITES = BUILT_IN_ACTIONS.filter(({ effect }) => effect === 'write').map(({ type }) => type);
const WAIT_BY_DEFAULT = [httpSend.type, emailSend.type, sqlExecute.type];

const ruleSchema = z
  .strictObject({
    connector: text(200).optional().describe('Such as `http`, `task`, `mcp.<server>` or `api.<name>`.'),
    action: text(300).optional().describe('A node type, such as `http.send`.'),
    decision: z.enum(['auto_approve', 'require_approval']),
  })
  .refine(({ connector, action }) => (connector === undefined) !== (action === undefined), {
    error: 'Give either connector or action',
  });

export type ApprovalRule = z.infer<typeof ruleSchema>;

export const APPROVAL_POLICY = definePolicy({
  key: 'approval_policy',
  description:
    'Which writes wait for a person. Without a rule, http.send, email.send, sql.execute, the writes of MCP servers and imported APIs, and every write that an agent chooses do. A rule for an action beats one for its connector; otherwise the later rule wins. An auto_approve rule that names an MCP server or an API is removed when that is deleted or moved.',
  schema: z.strictObject({ rules: z.array(ruleSchema).max(200).default([]) }),
  effects: (before, after) => (liftsApproval(before.rules, after.rules) ? ['removes-human-approval'] : []),
});

/** Whether the rules make a write of this type wait; undefined if none speaks of it. */
export function ruledToWait(rules: readonly ApprovalRule[], type: string): boolean | undefined {
  const rule =
    rules.findLast(({ action }) => action === type) ??
    rules.findLast(({ connector }) => connector !== undefined && type.startsWith(`${connector}.`));
  return rule && rule.decision === 'require_approval';
}

export function liftsApproval(before: readonly ApprovalRule[], after: readonly ApprovalRule[]): boolean {
  // `<connector>.*` stands for the actions of a server or an API that no rule names, those it gets later included.
  const external = [...before, ...after].map(({ action, connector }) => action ?? `${connector}.*`).filter(isExternal);
  return [...BUILT_IN_WRITES, ...external].some((type) => {
    const byDefault = WAIT_BY_DEFAULT.includes(type) || isExternal(type);
    const [was, is] = [ruledToWait(before, type), ruledToWait(after, type)];
    // Every write waits by default when an agent chooses it.
    return (was !== false && is === false) || (was === true && !(is ?? byDefault));
  });
}
