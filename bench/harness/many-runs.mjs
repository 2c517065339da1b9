// Finding runs among a million, and replaying a thousand.
import { timed } from './load.mjs';

const REGIONS = 20;
const STEP_MS = 1000;

const orders = (code) => ({
  name: 'orders',
  labels: { order: '{{ input.order }}', region: '{{ input.region }}' },
  nodes: [{ id: 'only', type: 'transform', code }],
  output: '{{ nodes.only.output }}',
});

/** Makes the labels of seeded runs searchable. */
export const indexLabels = (tale) =>
  tale.sql(
    `INSERT INTO run_labels (label, run_id)
     SELECT left(encode(sha256(convert_to(format('["%s","%s","%s"]', organization_id, key, value), 'UTF8')), 'hex'), 32), id
     FROM runs, json_each_text(labels) ORDER BY 1, 2 ON CONFLICT DO NOTHING`,
  );

/** Copies of one real run, a second apart, each with an order of its own and one of a few regions. Gives the first's time. */
async function seedRuns(tale, count) {
  await tale.deploy(orders('return 1;'));
  const { runId } = await tale.call('run_deployed', { name: 'orders', input: { order: 'none', region: 'none' } });
  const first = Date.now() - (count + 3600) * STEP_MS;
  await tale.sql(
    `INSERT INTO runs (id, organization_id, automation_id, name, version, document_id, mode, started_by, started_via,
                       input, output, status, queued_at, started_at, finished_at, labels)
     SELECT 'run_' || lpad(to_hex(ms), 12, '0') || repeat('0', 20), organization_id, automation_id, name, version,
            document_id, mode, started_by, started_via, input, output, status, NULL, to_timestamp(ms / 1000.0),
            to_timestamp(ms / 1000.0), json_build_object('order', n::text, 'region', (n % ${REGIONS})::text)
     FROM runs, generate_series(1, $2::int) n, LATERAL (SELECT $3::bigint + n::bigint * ${STEP_MS} AS ms) times WHERE id = $1`,
    [runId, count, first],
  );
  await indexLabels(tale);
  // Otherwise the workers would spend the measurement on tallying them.
  await tale.sql('UPDATE run_tally_mark SET finished_until = now()');
  await tale.sql('VACUUM ANALYZE');
  return first;
}

export async function findRuns(bench) {
  const [tale, count] = [await bench.onServers(), bench.size(1_000_000)];
  const middle = (await seedRuns(tale, count)) + (count / 2) * STEP_MS;
  const span = { since: middle, until: middle + 3_600_000 };
  const filters = {
    plain: {},
    'a rare label': { label: { order: count / 2 } },
    'a common label': { label: { region: 7 } },
    'an hour': span,
    'an hour of one automation': { name: 'orders', ...span },
    'a label in an hour': { label: { region: 7 }, ...span },
    'roots that were not replayed': { rootOnly: true, replayed: false },
  };
  const contenders = Object.entries(filters).map(([name, filter]) => [
    name,
    tale.calling('list_runs', filter, '"runs":[{'),
  ]);
  const { plain, ...searches } = await bench.compare(`list_runs at ${count} runs`, 1, Object.fromEntries(contenders));
  for (const [name, { p50 }] of Object.entries(searches))
    bench.report.ratio(`${name}: p50 over that of the plain list`, p50 / plain.p50, { atMost: 2 });
}

export async function replayRuns(bench) {
  const [tale, count] = [await bench.onServers(), bench.size(1000)];
  await tale.deploy(orders('throw new Error("no");'));
  for (let order = 0; order < count; order++) await tale.call('start_run', { name: 'orders', input: { order } });
  await tale.idle();
  await tale.deploy(orders('return 1;'));
  const [{ runIds }] = (await tale.call('list_runs', { byCause: true })).causes;
  for (const dryRun of [true, false]) {
    const ms = await timed(async () => {
      const { plan, replays } = await tale.call('replay_run', { runIds, kind: 'failed', version: 'deployed', dryRun });
      if ((plan?.runs ?? replays.length) !== count) throw new Error(`Not all ${count} runs were replayed.`);
    });
    bench.report.figure(`${dryRun ? 'the plan' : 'the replay'} of ${count} failed runs, in one request`, ms, ' ms');
  }
}
