import { randomUUID } from 'node:crypto';
import { sha256 } from '../../infra/ids.js';
import type { ChatMessage } from '../model-call.js';

/** An id that every provider takes. Mistral is the strictest: nine letters or digits. */
export function plainCallId(id: string = randomUUID()): string {
  return /^[a-z\d]{9}$/i.test(id) ? id : sha256(id).slice(0, 9);
}

/** For a call that another provider may have named. */
export function portableCallId(id: string): string {
  return /^[\w-]{1,64}$/.test(id) ? id : plainCallId(id);
}

/** Renames the tool calls and their results. A message that goes back as it came keeps its ids, and so do its results. */
export function withCallIds(messages: ChatMessage[], rename: (id: string) => string): ChatMessage[] {
  let keepsIds = false;
  return messages.map((message) => {
    if (message.role === 'assistant') keepsIds = message.original !== undefined;
    if (keepsIds || message.role === 'user') return message;
    if (message.role === 'tool') return { ...message, toolCallId: rename(message.toolCallId) };
    return { ...message, toolCalls: message.toolCalls?.map((call) => ({ ...call, id: rename(call.id) })) };
  });
}
