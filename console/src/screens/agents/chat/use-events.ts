import { useEffect, useRef, useState } from 'react';
import { type Got, send } from '../../../api/client';
import { eventsOf } from '../../../api/event-stream';
import { refresh } from '../../../api/query-client';
import { Refusal } from '../../../api/refusal';

export type Conversation = Got<'/api/v1/conversations/{id}'>;
export type ChatEvent = Conversation['events'][number];

const RETRY_MS = 2000;

/** The pieces of an answer are joined into one event, which the finished answer replaces. */
function withEvent(events: ChatEvent[], event: ChatEvent): ChatEvent[] {
  const last = events.at(-1);
  if (last?.type !== 'text' || last.runId !== event.runId) return [...events, event];
  if (event.type === 'text') return events.with(-1, event.first ? event : { ...last, text: last.text + event.text });
  return event.type === 'assistant' ? events.with(-1, event) : [...events, event];
}

/** Reads one stream to its end. False if there was nothing to follow. */
async function readStream(url: string, signal: AbortSignal, onEvent: (event: ChatEvent) => void): Promise<boolean> {
  const response = await send(new Request(url, { signal }));
  if (response.status === 204) return false;
  for await (const { event, data } of eventsOf(response)) {
    if (signal.aborted) break;
    if (event === 'waiting') void refresh('/api/v1/conversations');
    else onEvent(JSON.parse(data) as ChatEvent);
  }
  void refresh('/api/v1/conversations');
  return true;
}

/** All that was said in a conversation, followed live while its agent answers. */
export function useEvents({ id, activeRunId, lastEventId }: Conversation): { events: ChatEvent[]; error: unknown } {
  const [events, setEvents] = useState<ChatEvent[]>([]);
  const [error, setError] = useState<unknown>();
  const lastRead = useRef(0);
  const turn = activeRunId ?? lastEventId;
  useEffect(() => {
    const closed = new AbortController();
    const onEvent = (event: ChatEvent): void => {
      lastRead.current = event.id;
      setError(undefined);
      setEvents((known) => withEvent(known, event));
    };
    async function follow(): Promise<void> {
      for (let hasMore = true; hasMore && !closed.signal.aborted;) {
        try {
          hasMore = await readStream(
            `/api/v1/conversations/${id}/stream?after=${lastRead.current}`,
            closed.signal,
            onEvent,
          );
          setError(undefined);
        } catch (failure) {
          if (!closed.signal.aborted) setError(failure);
          hasMore = Refusal.from(failure).mayPass;
          await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        }
      }
    }
    void follow();
    return () => closed.abort();
  }, [id, turn]);
  return { events, error };
}
