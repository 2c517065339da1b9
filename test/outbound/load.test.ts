import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Config } from '../../src/infra/config/config.js';
import { AnswerRoom } from '../../src/infra/outbound/answer-room.js';
import { Outbound } from '../../src/infra/outbound/outbound.js';
import { readBody } from '../../src/infra/outbound/response-body.js';
import { Loopback } from '../support/loopback.ts';
import { eventually } from '../support/wait.ts';

const MIB = 2 ** 20;
const WHOLE = Buffer.alloc(8 * MIB, 'answer');

describe('many answers at once', () => {
  let api: Loopback;
  let outbound: Outbound;

  beforeEach(async () => {
    api = await Loopback.start();
    outbound = new Outbound(new Config('worker', { TALE_ALLOW_PRIVATE_HOSTS: api.host }));
  });
  afterEach(() => outbound.onApplicationShutdown().finally(() => api.close()));

  /** Keeps its room until it is released, as a step does. */
  async function get(url: string, rest: object = {}) {
    const response = await outbound.open({ url: new URL(url), method: 'GET', headers: {}, timeoutMs: 60_000, ...rest });
    return { body: await readBody(response, WHOLE.length), release: () => response.body.release() };
  }
  type Answer = Awaited<ReturnType<typeof get>>;
  const serving = (path: string, body: Buffer, headers: object = { 'content-length': body.length }) =>
    api.on(path, (_, response) => response.writeHead(200, { ...headers }).end(body));

  /** Keeps whole answers until no more are let in. Gives the way to let go of them. */
  async function fillRoom() {
    const url = serving('/filler', WHOLE);
    const kept: Answer[] = [];
    while (kept.length < 4) kept.push(await get(url));
    const stop = new AbortController();
    let isOver = false;
    const keep = (answer: Answer) => (isOver ? answer.release() : kept.push(answer));
    const rest = Array.from({ length: 9 }, () => get(url, { signal: stop.signal }).then(keep, () => {}));
    await eventually(() => kept.length >= 7);
    return async () => {
      isOver = true;
      stop.abort();
      for (const answer of kept) answer.release();
      await Promise.all(rest);
    };
  }

  test.each([
    ['a length', () => serving('/large', WHOLE)],
    ['chunks', () => serving('/large', WHOLE, {})],
    ['gzip', () => serving('/large', gzipSync(WHOLE), { 'content-encoding': 'gzip' })],
    [
      'brotli',
      () => {
        const packed = brotliCompressSync(WHOLE, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
        return serving('/large', packed, { 'content-encoding': 'br' });
      },
    ],
  ])('large answers with %s come a few at a time, and whole', async (_, serve) => {
    const url = serve();
    const kept: Answer[] = [];
    let arrived = 0;
    let most = 0;
    const calls = Array.from({ length: 20 }, async () => {
      const answer = await get(url);
      expect(answer.body.equals(WHOLE)).toBe(true);
      arrived++;
      most = Math.max(most, kept.push(answer));
    });
    for (let released = 0; released < 20; released++) {
      await eventually(() => arrived >= Math.min(20, released + 3));
      kept.shift().release();
    }
    await Promise.all(calls);
    // 64 MiB, and three whole answers.
    expect(most).toBeLessThanOrEqual(12);
  });

  test('while the room is full, small answers and event streams pass, and a wait costs no time and can be stopped', async () => {
    const empty = await fillRoom();
    const medium = Buffer.alloc(100_000, 'medium');
    const limit = new AbortController();
    const stop = new AbortController();
    const sent: Promise<unknown>[] = [];
    const closing = (path: string, headers: object) =>
      api.on(path, ({ socket }, response) => {
        sent.push(once(response, 'finish').then(() => socket.end()));
        response.writeHead(200, { ...headers }).end(medium);
      });
    const waiting = [
      get(closing('/length', { 'content-length': medium.length }), { timeoutMs: 1500 }),
      get(closing('/chunks', {}), { timeoutMs: 1500 }),
      get(serving('/limited', WHOLE), { signal: limit.signal }),
    ];
    const stopped = get(serving('/stopped', WHOLE), { signal: stop.signal });
    let ended = 0;
    for (const call of waiting) void call.then(() => ended++);

    expect((await get(serving('/small', Buffer.alloc(64 * 1024)))).body).toHaveLength(64 * 1024);
    const events = Buffer.alloc(2 * MIB, 'data: word\n\n');
    const stream = await outbound.fetcher()(serving('/events', events, { 'content-type': 'text/event-stream' }));
    expect(await stream.text()).toHaveLength(events.length);
    const silent = api.on('/silent', () => {});
    await expect(get(silent, { timeoutMs: 3000 })).rejects.toMatchObject({ failure: 'timeout' });
    await Promise.all(sent);
    stop.abort();
    await expect(stopped).rejects.toMatchObject({ failure: 'aborted', progress: 'answered' });
    limit.abort(new DOMException('', 'TimeoutError'));

    expect(ended).toBe(0);
    await empty();
    expect((await Promise.all(waiting)).map(({ body }) => body.length)).toEqual([100_000, 100_000, WHOLE.length]);
  });

  test('answers that stall hold up no others', async () => {
    const url = serving('/large', WHOLE);
    for (let count = 0; count < 4; count++) await get(url);
    const stalling = api.on('/stalling', (_, response) => response.write(Buffer.alloc(200_000)));
    for (let count = 0; count < 4; count++) get(stalling).catch(() => {});
    await eventually(() => api.at('/stalling').length === 4);
    expect((await get(url)).body).toHaveLength(WHOLE.length);
  });

  test('the guarded fetch gives its room back when a body ends or is cancelled', async () => {
    const url = serving('/large', WHOLE);
    const lengths = Array.from({ length: 30 }, async (_, index) => {
      let bytes = 0;
      for await (const chunk of (await outbound.fetcher()(url)).body) {
        bytes += chunk.length;
        if (index % 2 && bytes > 7 * MIB) return 'cancelled';
      }
      return bytes;
    });
    expect(new Set(await Promise.all(lengths))).toEqual(new Set([WHOLE.length, 'cancelled']));
  });

  test('a thousand calls are under way at once, and the next thousand use their connections', async () => {
    const held: ServerResponse[] = [];
    const url = api.on('/together', (_, response) => {
      if (held.push(response) === 1000) for (const each of held.splice(0)) each.end('done');
    });
    for (let round = 0; round < 2; round++) {
      await Promise.all(Array.from({ length: 1000 }, () => get(url)));
      await nextTurn();
    }
    expect(new Set(api.requests.map(({ socket }) => socket)).size).toBe(1000);
  });
});

test('in any order of arrival, every answer gets through the room, within its bound', async () => {
  const answers = fc.array(fc.array(fc.integer({ min: 1, max: MIB }), { minLength: 1, maxLength: 8 }), {
    minLength: 20,
    maxLength: 40,
  });
  const property = fc.asyncProperty(answers, fc.scheduler(), async (chunksOfEach, scheduler) => {
    const room = new AnswerRoom(8 * MIB);
    const claims = chunksOfEach.map(() => room.claim());
    let most = 0;
    const readers = claims.map(async (claim, index) => {
      for (const bytes of chunksOfEach[index]) {
        await scheduler.schedule(Promise.resolve());
        await claim.hold(claim.bytes + bytes);
        most = Math.max(
          most,
          claims.reduce((sum, each) => sum + each.bytes, 0),
        );
      }
      await scheduler.schedule(Promise.resolve());
      claim.release();
    });
    await scheduler.waitFor(Promise.all(readers));
    expect(most).toBeLessThanOrEqual(4 * 8 * MIB);
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
});
