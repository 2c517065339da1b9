import type { ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { documentOf } from '../support/documents.ts';
import { Installation } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { ended, startRun } from '../support/runs.ts';
import { eventually } from '../support/wait.ts';

const RUNS = 150;
const PAGES = 12;

test('large answers that arrive together, and add up to more than the heap, all reach their runs', async () => {
  const api = await Loopback.start();
  const tale = await Installation.start({
    TALE_ALLOW_PRIVATE_HOSTS: api.host,
    NODE_OPTIONS: '--max-old-space-size=256',
  });
  try {
    const plain = Buffer.from(JSON.stringify({ text: 'answer '.repeat(300_000) }));
    const packed = gzipSync(plain);
    // Web pages pass through the same room as the steps' answers, and must leave it again.
    const page = api.on('/page', (_, response) => response.writeHead(404).end(plain));
    for (let n = 0; n < PAGES; n++) await tale.owner.post('/api/v1/knowledge/pages', { url: `${page}?n=${n}` });
    await eventually(async () => (await tale.owner.get('/api/v1/knowledge/status')).body.documents.failed === PAGES);

    const held: ServerResponse[] = [];
    const url = api.on('/large', (_, response) => {
      if (held.push(response) < RUNS) return;
      for (const [index, each] of held.splice(0).entries()) {
        each.writeHead(200, { 'content-type': 'application/json', ...(index % 2 && { 'content-encoding': 'gzip' }) });
        each.end(index % 2 ? packed : plain);
      }
    });
    await tale.owner.deploy({
      ...documentOf('large-answers', [{ id: 'get', type: 'http.get', input: { url, timeoutMs: 30_000 } }]),
      output: '{{ nodes.get.output.body.text.length }}',
    });
    const runIds = await Promise.all(Array.from({ length: RUNS }, () => startRun(tale.owner, 'large-answers')));
    for (const runId of runIds) {
      expect(await ended(tale.owner, runId)).toMatchObject({ status: 'success', output: 2_100_000 });
    }
    expect(api.requests).toHaveLength(PAGES + RUNS);
  } finally {
    await tale.close().finally(() => api.close());
  }
}, 180_000);
