import type { Json } from '../common/json.js';
import { Refusal } from '../common/refusal.js';
import type { Automation } from '../engine/document/automation.js';
import { checkRunInput } from '../engine/execution/execute.js';
import { checkValue } from '../engine/schema/check-value.js';
import { anyJson } from '../engine/values/any-json.js';
import type { InputIssue } from '../infra/input-issues.js';
import { invalidArguments, unwrapJsonText } from '../mcp/tools/read-arguments.js';

export const inputArgument = anyJson.optional().describe('The run input, which must fit `inputs`. Default {}.');

/** Some clients send an object as JSON text. It is parsed once, unless the automation declares that it takes text. */
export function readRunInput({ inputs }: Automation, input: Json): Json {
  if (typeof input !== 'string') return input;
  const describesObject = inputs?.type === undefined && (inputs?.properties ?? inputs?.required) !== undefined;
  if (inputs && !describesObject && checkValue(inputs, input).length === 0) return input;
  const broken: InputIssue[] = [];
  const parsed = unwrapJsonText(input, 'input', broken);
  // With no schema, text that is not JSON may well be meant as text.
  if (inputs && broken.length > 0) throw invalidArguments(broken);
  return parsed;
}

export function requireFittingInput(automation: Automation, input: Json, maxBytes?: number): void {
  const refused = checkRunInput(automation, input, maxBytes);
  if (refused)
    throw new Refusal('invalid', 'AUTOMATION_INPUT_INVALID', refused.message, {
      hint: refused.hint,
      data: refused.params,
    });
}
