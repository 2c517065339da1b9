import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { chance } from './random.mjs';

const SLOWEST_ANSWER_MS = 400;
const DROPPED_SHARE = 0.005;

/** The outside service. It counts each write, answers late so that faults land on calls under way, and drops a few. */
export class Receiver {
  /** How often each write arrived, by its name. */
  counts = new Map();
  /** Writes whose sender cannot know that they arrived. */
  unanswered = new Set();
  approved = new Set();
  arrivedUnapproved = [];

  constructor(seed) {
    this.seed = seed;
    this.server = createServer((request, response) => void this.receive(request, response).catch(() => undefined));
  }

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.host = `127.0.0.1:${this.server.address().port}`;
    return this;
  }

  async receive(request, response) {
    const { write } = await json(request);
    this.counts.set(write, (this.counts.get(write) ?? 0) + 1);
    if (write.endsWith('/guarded') && !this.approved.has(write)) this.arrivedUnapproved.push(write);
    await sleep(chance(this.seed, `delay ${write}`) * SLOWEST_ANSWER_MS);
    if (request.socket.destroyed || chance(this.seed, `drop ${write}`) < DROPPED_SHARE) {
      this.unanswered.add(write);
      request.socket.destroy();
    } else {
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ write }));
    }
  }
}
