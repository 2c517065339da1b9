import { Agent } from 'undici';

const agent = new Agent({ keepAliveTimeout: 60_000 });
const JSON_HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };

/** One request on a kept connection. It makes no stream, since the load shares its cores with what it measures. */
export function exchange(options, onChunk) {
  return new Promise((resolve, reject) => {
    const answer = { status: 0, headers: {}, chunks: [] };
    agent.dispatch(options, {
      onRequestStart() {},
      onResponseStart: (_controller, status, headers) => Object.assign(answer, { status, headers }),
      onResponseData: (_controller, chunk) => (onChunk ? onChunk(chunk) : answer.chunks.push(chunk)),
      onResponseEnd: () => resolve({ ...answer, bytes: Buffer.concat(answer.chunks) }),
      onResponseError: (_controller, error) => reject(error),
    });
  });
}

/** A GET, or a POST if there is a body. */
export function requestOf(url, { body, headers, method = body === undefined ? 'GET' : 'POST' } = {}) {
  const { origin, pathname, search } = new URL(url);
  const bytes = body === undefined || Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body));
  return { origin, path: pathname + search, method, headers: { ...JSON_HEADERS, ...headers }, body: bytes };
}

export const toolCall = (name, args) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name, arguments: args },
});

/** Fails unless the answer is a success that holds `expected`. Searching costs far less than parsing. */
export async function checked(request, expected = '') {
  const answer = await exchange(request);
  if (answer.status < 300 && answer.bytes.includes(expected)) return answer;
  const start = answer.bytes.toString('utf8', 0, 1500);
  throw new Error(`${request.method} ${request.path} should give ${expected || 'success'}: ${answer.status} ${start}`);
}

/** An operation that sends the same request each time. */
export function repeatable(url, options, expected) {
  const request = requestOf(url, options);
  return () => checked(request, expected);
}
