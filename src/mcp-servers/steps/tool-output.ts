import { isJsonObject, type Json, type JsonObject, type JsonSchema } from '../../common/json.js';
import { assertFit, parseJson } from '../../common/parse-json.js';
import { ActionError, connectorFailed } from '../../connectors/action-error.js';
import { FURTHER_CONTENT } from '../../engine/catalog/mcp-tool.js';
import { excerptOf } from '../../engine/execution/excerpt.js';
import { checkValue, describeIssues } from '../../engine/schema/check-value.js';

const MAX_ERROR_BYTES = 4000;
const LARGE_INTEGER = /^-?\d{16,}$/;

/** A step's output from a tool's result. `promised` is the tool's own output schema, if it has one. */
export function toolOutput(result: JsonObject, promised: JsonSchema | undefined): Json {
  const { structuredContent, isError } = result;
  const content = (result.content ?? []) as Json[];
  const text = content
    .filter(isText)
    .map((part) => part.text)
    .join('\n');
  if (isError) {
    const message = text || JSON.stringify(structuredContent) || 'The tool reported an error and gave no text.';
    throw connectorFailed(excerptOf(message, MAX_ERROR_BYTES));
  }
  if (promised) checkPromise(structuredContent, promised);
  if (structuredContent === undefined || structuredContent === null) return { text, content };
  const further = furtherParts(content, structuredContent);
  if (further.length === 0) return structuredContent;
  if (isJsonObject(structuredContent)) return { ...structuredContent, [FURTHER_CONTENT]: further };
  // A list or a scalar has no place for them, and it keeps its shape unless more than words would be lost.
  return further.every(isText) ? structuredContent : { value: structuredContent, [FURTHER_CONTENT]: further };
}

function isText(part: Json): part is JsonObject & { text: string } {
  return isJsonObject(part) && part.type === 'text' && typeof part.text === 'string';
}

/** The parts that say more than the structured result. Servers repeat that as text, whole or item by item. */
function furtherParts(content: Json[], structured: Json): Json[] {
  if (!content.some(isText)) return content;
  const whole = JSON.stringify(structured);
  let from = 0;
  const isWithin = (json: string): boolean => {
    const at = whole.indexOf(json, from);
    from = Math.max(at, from);
    return at >= 0;
  };
  return content.filter((part) => {
    if (!isText(part)) return true;
    return !(
      part.text === '' ||
      part.text === whole ||
      isWithin(compacted(part.text)) ||
      isWithin(JSON.stringify(part.text))
    );
  });
}

function compacted(text: string): string {
  try {
    return JSON.stringify(parseJson(text));
  } catch {
    return JSON.stringify(text);
  }
}

function checkPromise(output: Json | undefined, schema: JsonSchema): void {
  const broken = (how: string, params?: JsonObject): ActionError =>
    new ActionError('MCP_OUTPUT_INVALID', `The tool's result breaks its own output schema: ${how}.`, {
      params,
      hint: 'The tool did run. Report this to whoever maintains the server.',
    });
  if (output === undefined) throw broken('it has no structuredContent');
  const issues = checkValue(schema, output);
  if (issues.length === 0 || checkValue(schema, withLargeIntegers(output)).length === 0) return;
  throw broken(describeIssues(issues), { issues: issues.map(({ path, message }) => ({ path, message })) });
}

/** Integers too large for a double reach us as digits in a string, which is not the tool's fault. */
function withLargeIntegers(output: Json): unknown {
  try {
    assertFit(output);
  } catch {
    return output;
  }
  return JSON.parse(JSON.stringify(output), (_key, value: unknown) =>
    typeof value === 'string' && LARGE_INTEGER.test(value) && !Number.isSafeInteger(Number(value))
      ? Number(value)
      : value,
  );
}
