// A large table read page by page in a run, against one pass of the CSV library over the same bytes.
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { parse } from 'csv-parse';
import writeXlsx from 'write-excel-file/node';
import { percentile, timed } from '../harness/load.mjs';
import { documentOf } from '../workloads.mjs';

const HEADER = ['id', 'name', 'email', 'city', 'amount', 'note'];

const gridOf = (count) => [
  HEADER,
  ...Array.from({ length: count }, (_, n) => [
    n,
    `Zoë ${n}`,
    `user${n}@example.com`,
    `City ${n % 977}`,
    (n % 9973) / 4,
    `a, ${n * 7919}`,
  ]),
];

const csvOf = (grid) => Buffer.from(grid.map((row) => `${row.slice(0, -1).join()},"${row.at(-1)}"\n`).join(''));

const PAGES = documentOf(
  'pages',
  [
    {
      id: 'pages',
      type: 'block',
      repeatUntil: 'output.next === null',
      collect: true,
      nodes: [
        {
          id: 'page',
          type: 'file.read',
          input: {
            file: '{{ input.file }}',
            as: '{{ input.as }}',
            offset: '{{ previous?.next }}',
            limit: '{{ input.limit }}',
          },
        },
      ],
      output: { next: '{{ nodes.page.output.next }}', count: '{{ nodes.page.output.rows.length }}' },
    },
  ],
  '{{ nodes.pages.output.reduce((sum, page) => sum + page.count, 0) }}',
);

async function singlePass(bytes) {
  const pieces = Array.from({ length: Math.ceil(bytes.length / 65_536) }, (_, n) =>
    bytes.subarray(n * 65_536, (n + 1) * 65_536),
  );
  await pipeline(Readable.from(pieces), parse({ columns: true }).resume());
}

/** Each round uploads anew, so that it finds nothing parsed. */
async function readInPages(tale, bytes, count, input) {
  const file = await tale.rest(`/api/v1/files?name=table.${input.as}`, { body: bytes });
  const { runId } = await tale.call('start_run', { name: PAGES.name, input: { ...input, file } });
  const { output, startedAt, finishedAt } = await tale.reached(runId);
  if (output !== count) throw new Error(`The run gave ${output} of ${count} rows.`);
  return finishedAt - startedAt;
}

async function csv(bench, tale) {
  const count = bench.size(500_000);
  const bytes = csvOf(gridOf(count));
  for (const limit of [undefined, 10_000, 1000]) {
    const [ours, theirs] = [[], []];
    while (ours.length < bench.options.rounds) {
      ours.push(await readInPages(tale, bytes, count, { as: 'csv', limit }));
      theirs.push(await timed(() => singlePass(bytes)));
    }
    const [ms, name] = [percentile(ours, 0.5), `${count} rows of CSV in pages of ${limit ?? '4 MiB'}`];
    bench.report.figure(name, ms, ' ms');
    bench.report.ratio(`${name}: over one pass of csv-parse`, ms / percentile(theirs, 0.5), { atMost: 3 });
  }
}

async function xlsx(bench, tale) {
  const count = bench.size(100_000);
  const bytes = await writeXlsx(gridOf(count)).toBuffer();
  const few = await readInPages(tale, bytes, count, { as: 'xlsx', limit: count });
  const many = await readInPages(tale, bytes, count, { as: 'xlsx', limit: count / 100 });
  bench.report.figure(`${count} rows of XLSX in 100 pages`, many, ' ms');
  bench.report.ratio(`${count} rows of XLSX: 100 pages over the fewest`, many / few, { atMost: 2 });
}

export default async function tables(bench) {
  const tale = await bench.onServers();
  await tale.deploy(PAGES);
  await bench.runParts({ csv, xlsx }, tale);
}
