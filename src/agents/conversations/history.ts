import type { ChatMessage } from '../../models/model-call.js';
import { AGENT_LIMITS } from '../harness.js';
import { cutText } from '../tools/agent-tool.js';
import type { ConversationEvent } from './conversations.dto.js';

const EARLIER_RESULT_LENGTH = 4000;
const UNANSWERED = 'The agent was stopped before this call had a result.';

/** The latest whole exchanges that fit, as messages. `events` is newest first, and may begin inside an exchange. */
export function toHistory(events: readonly ConversationEvent[]): ChatMessage[] {
  const history: ChatMessage[] = [];
  let length = 0;
  let exchange: ConversationEvent[] = [];
  for (const event of events) {
    exchange.unshift(event);
    if (event.type !== 'user') continue;
    const messages = isWorthKeeping(exchange) ? toMessages(exchange) : [];
    length += JSON.stringify(messages).length;
    if (length > AGENT_LIMITS.historyLength) break;
    history.unshift(...messages);
    exchange = [];
  }
  return history;
}

/** Text that a filter blocked would get every later message blocked too. */
function isWorthKeeping(exchange: ConversationEvent[]): boolean {
  const isBlocked = exchange.some((event) => event.type === 'end' && event.error?.reason === 'LLM_CONTENT_BLOCKED');
  return !isBlocked && exchange.some(({ type }) => type === 'assistant');
}

function toMessages(exchange: ConversationEvent[]): ChatMessage[] {
  return exchange.flatMap((event, position): ChatMessage[] => {
    if (event.type === 'user') return [{ role: 'user', text: event.text }];
    if (event.type !== 'assistant' || (event.text.trim() === '' && event.toolCalls.length === 0)) return [];
    const toolCalls = event.toolCalls.map(({ id, name, input }) => ({ id, name, input }));
    // Providers refuse a call that has no result.
    const results = toolCalls.map(({ id: toolCallId }, index): ChatMessage => {
      const result = exchange[position + 1 + index];
      if (result?.type !== 'tool_result') return { role: 'tool', toolCallId, text: UNANSWERED, isError: true };
      return { role: 'tool', toolCallId, text: cutText(result.text, EARLIER_RESULT_LENGTH), isError: result.isError };
    });
    return [{ role: 'assistant', text: event.text, toolCalls }, ...results];
  });
}
