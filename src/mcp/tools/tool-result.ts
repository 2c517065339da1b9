import { answerText } from '../../engine/record/answer-budget.js';
import type { MethodResult } from '../protocol/method.js';
import type { Tool } from './tool.js';

export function toolResult(answer: object, isError: boolean, structured: boolean): MethodResult {
  const text = answerText(answer);
  const repeated = structured ? `,"structuredContent":${text}` : '';
  return { json: `{"content":[{"type":"text","text":${JSON.stringify(text)}}],"isError":${isError}${repeated}}` };
}

export function resultOf(tool: Tool, answer: Record<string, unknown>): MethodResult {
  const isError = tool.isError?.(answer) ?? false;
  return toolResult(answer, isError, tool.kind === 'read' ? !isError : tool.isStructured === true);
}
