// Indexing real uploads, and searching them at two sizes: by words alone, then by words and meaning.
import { setTimeout as sleep } from 'node:timers/promises';
import { drive, percentile } from '../harness/load.mjs';
import { peakMb } from '../harness/memory.mjs';
import { until } from '../harness/tale.mjs';
import { MODEL, providerAt } from '../workloads.mjs';

const KNOWLEDGE = '/api/v1/knowledge';
const VOCABULARY = 50_000;
const PARAGRAPHS = 250;
const SYLLABLES = 'ba de fi go ku la me ni po ru sa te vi wo zu'.split(' ');
const GLUE = 'the of and to in is for with'.split(' ');

const wordAt = (rank) => (rank + 225).toString(15).replaceAll(/./g, (digit) => SYLLABLES[Number.parseInt(digit, 15)]);

/** The same text for the same number. Word frequencies fall with rank as a language's do. */
function textOf(number) {
  let state = number * 7919 + 1;
  const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  const word = () => (random() < 0.3 ? GLUE[state % GLUE.length] : wordAt(Math.floor(VOCABULARY ** random())));
  const sentence = () => `${Array.from({ length: 14 }, word).join(' ')}.`;
  return Array.from({ length: PARAGRAPHS }, () => Array.from({ length: 8 }, sentence).join(' ')).join('\n\n');
}

const QUERIES = {
  'rare words': (n) => wordAt(2000 + (n % 500)),
  'common words': (n) => `${wordAt(1 + (n % 5))} ${wordAt(6 + (n % 7))}`,
  'whole questions': (n) =>
    `What is the ${wordAt(2)} of a ${wordAt(40 + (n % 50))} with ${wordAt(300 + (n % 97))} for ${wordAt(3000 + (n % 500))}?`,
};

async function settled(tale) {
  let status;
  await until(async () => {
    status = await tale.rest(`${KNOWLEDGE}/status`);
    const { documents, chunks, embedding } = status;
    if (documents.failed > 0 || embedding?.error) throw new Error(`Indexing failed: ${JSON.stringify(status)}`);
    return documents.queued + documents.indexing === 0 && (embedding?.embeddedChunks ?? chunks) === chunks;
  });
  return status;
}

const upload = (tale, number, body) =>
  tale.rest(`${KNOWLEDGE}/documents?name=text-${number}.txt`, {
    body,
    headers: { ...tale.headers, 'content-type': 'text/plain' },
  });

/** The endpoint's p50 on a read of the database, for as long as `work` takes. */
async function p50During(tale, work) {
  let busy = true;
  const { operation } = tale.calling('list_automations', {}, '"automations":[{');
  const [latencies] = await Promise.all([drive(operation, 1, () => busy), work().finally(() => (busy = false))]);
  return percentile(latencies, 0.5);
}

async function indexed(bench, outside, chunks) {
  const tale = await bench.onServers(outside.env);
  await upload(tale, 0, Buffer.from(textOf(0)));
  const count = Math.ceil(chunks / (await settled(tale)).chunks) - 1;
  // Made beforehand, so that making them does not delay the timed calls.
  const texts = Array.from({ length: count }, (_, index) => Buffer.from(textOf(index + 1)));
  const atRest = () => p50During(tale, () => sleep(bench.options.seconds * 1000));
  await atRest();
  const restingP50 = await atRest();

  let busyP50;
  const start = performance.now();
  const peak = await peakMb(tale.program, async () => {
    busyP50 = await p50During(tale, async () => {
      for (const [index, text] of texts.entries()) await upload(tale, index + 1, text);
      await settled(tale);
    });
  });
  bench.report.figure(`indexing ${chunks} chunks: chunks a second`, (chunks / (performance.now() - start)) * 1000, '');
  bench.report.figure(`indexing ${chunks} chunks: peak memory`, peak, ' MB');
  bench.report.ratio(`indexing ${chunks} chunks: the endpoint's p50 over that at rest`, busyP50 / restingP50, {
    atMost: 1.5,
  });
  return { tale, peak };
}

async function search(bench, installations, method, expected) {
  for (const { tale } of installations.values()) await tale.sql('VACUUM ANALYZE');
  for (const [kind, queryFor] of Object.entries(QUERIES)) {
    const searching = (size) => {
      const { tale } = installations.get(size);
      const operation = (n) => tale.calling('get_knowledge', { query: queryFor(n) }, expected).operation();
      return { program: tale.program, operation };
    };
    await bench.growth(`${kind}, ${method}`, 'chunks', [...installations.keys()], searching, { atMost: 3 });
  }
}

const words = (bench, { installations }) => search(bench, installations, 'by words', '"passages":[{');

async function meaning(bench, { installations, outside }) {
  const config = { providerSlug: providerAt(outside).config.name, model: MODEL, dimensions: 256, minSimilarity: 0 };
  for (const { tale } of installations.values()) {
    await tale.applySettings(providerAt(outside));
    await tale.applySettings({ kind: 'knowledge-embedding', op: 'set', config }, await tale.session());
    await settled(tale);
  }
  await search(bench, installations, 'with embeddings', '"similarity":');
}

export default async function knowledge(bench) {
  const outside = await bench.outside();
  const installations = new Map();
  for (const size of [bench.size(10_000), bench.size(100_000)])
    installations.set(size, await indexed(bench, outside, size));
  const [small, large] = installations.values();
  bench.report.ratio('indexing: peak memory at ten times the chunks', large.peak / small.peak, { atMost: 1.25 });
  await bench.runParts({ words, meaning }, { installations, outside });
}
