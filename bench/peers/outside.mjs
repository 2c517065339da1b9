// The outside world of the workloads, on loopback.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'node:querystring';
import { crc32 } from 'node:zlib';
import { orderLines } from './order-lines.mjs';

const ROWS = Buffer.from(JSON.stringify(orderLines()));

/** Texts that share words get vectors that are close. */
function vectorOf(text, dimensions) {
  const vector = Array.from({ length: dimensions }, () => 0);
  for (const word of text.split(/\W+/)) vector[crc32(word) % dimensions]++;
  return vector;
}

const KILOBYTE = Buffer.from(JSON.stringify({ text: 'x'.repeat(1000) }));
const held = [];

function pageOf({ of, cursor = 0 }) {
  const first = Number(cursor) * 100;
  const data = Array.from({ length: 100 }, (_, n) => ({ id: first + n, email: `customer${first + n}@example.com` }));
  return { data, next: Number(cursor) + 1 < Number(of) ? Number(cursor) + 1 : null };
}

/** A model that counts on from its prompt. As an agent it reads the address in its prompt at every turn but the 30th. */
async function complete({ messages, tools }) {
  const { content } = messages.at(-1);
  if (content === 'hold') await new Promise((answer) => held.push(answer));
  const turn = messages.filter(({ role }) => role === 'assistant').length + 1;
  const read = { name: 'http_get', arguments: JSON.stringify({ url: messages[1]?.content }) };
  const message =
    tools && turn < 30 && messages[1].content.startsWith('http')
      ? { content: null, reasoning_content: 'x'.repeat(1000), tool_calls: [{ id: `call_${turn}`, function: read }] }
      : { content: String(Number(content) + 1) };
  return {
    choices: [{ finish_reason: 'stop', message: { role: 'assistant', ...message } }],
    usage: { prompt_tokens: 10, completion_tokens: 1 },
  };
}

const ROUTES = {
  '/v1/embeddings': ({ input, dimensions }) => ({
    data: input.map((text, index) => ({ index, embedding: vectorOf(text, dimensions) })),
    usage: { prompt_tokens: input.length },
  }),
  '/add': ({ n }) => ({ n: n + 1 }),
  '/slow': ({ ms, n }) => sleep(Number(ms), { n: Number(n) + 1 }),
  '/rows': () => ROWS,
  '/kilobyte': () => KILOBYTE,
  '/held': () => new Promise((answer) => held.push(answer)),
  '/holding': () => held.length,
  '/release': () => held.splice(0).map((answer) => answer({})).length,
  '/page': pageOf,
  '/put': ({ id }) => ({ ok: true, id }),
  '/call-back': ({ to }) => {
    setTimeout(() => void fetch(to, { method: 'POST' }).then((answer) => answer.text()), 20);
    return {};
  },
  '/v1/models': () => ({ data: [{ id: 'instant' }] }),
  '/v1/chat/completions': complete,
};

async function answer(request, response) {
  const [path, query] = request.url.split('?');
  if (path === '/v1/traces') return request.resume().on('end', () => response.end());
  const value = await ROUTES[path](request.method === 'GET' ? parse(query) : await json(request));
  const text = Buffer.isBuffer(value) ? value : JSON.stringify(value);
  response.writeHead(200, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) }).end(text);
}

createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  answer(request, response).catch((error) => response.writeHead(500).end(String(error)));
}).listen(Number(process.env.PORT), '127.0.0.1', 4096, () => console.log('ready'));
