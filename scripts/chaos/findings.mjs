import { query } from '../support/query.mjs';

/** What went wrong, by promise. Every list is empty after a good run. */
export async function findingsOf({ servers, started, receiver, person, caller }) {
  const runs = await query(
    servers.postgres.url,
    'SELECT id, name, status, waiting_for, parent_id, output, error FROM runs',
  );
  const stored = new Map(runs.map((run) => [run.id, run]));
  const acknowledged = new Set(started.map(({ runId }) => runId));
  const childCounts = new Map();
  for (const { parent_id: id } of runs) childCounts.set(id, (childCounts.get(id) ?? 0) + 1);
  const writesOf = ({ number, kind }) => kind.writes.map((write) => `${number}/${write}`);
  const expected = started.flatMap(writesOf);
  const isUnfinished = ({ status }) => ['queued', 'running', 'waiting'].includes(status);
  const processes = [servers.api, ...servers.workers].map(({ program }) => program);
  return {
    'acknowledged runs lost': [...acknowledged].filter((id) => !stored.has(id)),
    'runs started twice': runs.filter((run) => !run.parent_id && !acknowledged.has(run.id)),
    'parents with too many children': started.filter(
      ({ runId, kind }) => childCounts.get(runId) > (kind.children ?? 0),
    ),
    'runs stuck': runs.filter(isUnfinished),
    'runs that did not succeed': runs.filter((run) => !isUnfinished(run) && run.status !== 'success'),
    'wrong outputs': started.filter((start) => {
      const run = stored.get(start.runId);
      return run?.status === 'success' && run.output?.body?.write !== writesOf(start).at(-1);
    }),
    'writes received twice': [...receiver.counts].filter(([, count]) => count > 1),
    'writes never received': expected.filter((write) => !receiver.counts.has(write)),
    'writes sent before their approval': receiver.arrivedUnapproved,
    'uncertain writes not shown as in doubt': [...receiver.unanswered].filter((write) => !person.doubts.has(write)),
    'refusals that named no cause': caller.unclear,
    'processes that ended by themselves': processes
      .filter(({ child }) => child.exitCode !== null)
      .map(({ output }) => output),
  };
}
