import { type EventSourceMessage, EventSourceParserStream } from 'eventsource-parser/stream';

/** The server-sent events of an answer. `EventSource` could not name the organization, or show a refusal. */
export async function* eventsOf({ body }: Response): AsyncGenerator<EventSourceMessage> {
  if (!body) return;
  // Safari cannot iterate a stream.
  const reader = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let next = await reader.read(); next.value; next = await reader.read()) yield next.value;
}
