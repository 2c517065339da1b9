import type { Client } from './client.ts';
import { setPolicy } from './settings.ts';
import { eventually } from './wait.ts';

export async function startRun(client: Client, name: string, input: unknown = {}): Promise<string> {
  return (await client.call('start_run', { name, input })).runId;
}

/** The run, once it has ended or needs a person. */
export async function settled(client: Client, runId: string) {
  return (await client.call('get_run', { runId, waitMs: 30_000 })).run;
}

export function runWhere(client: Client, runId: string, holds: (run: any) => unknown) {
  return eventually(async () => {
    const { run } = await client.call('get_run', { runId });
    if (!holds(run)) throw new Error(`The run is not there yet: ${JSON.stringify(run)}`);
    return run;
  });
}

export const ended = (client: Client, runId: string) => runWhere(client, runId, (run) => run.finishedAt);

export const liftApprovals = (client: Client) =>
  setPolicy(client, 'approval_policy', { rules: [{ connector: 'http', decision: 'auto_approve' }] });

/** The approval or write in doubt that holds this run up. */
export function pendingOf(client: Client, runId: string) {
  return eventually(async () =>
    (await client.get('/api/v1/approvals')).body.approvals.find((request) =>
      [request.runId, request.rootRunId].includes(runId),
    ),
  );
}

export async function decide(person: Client, runId: string, decision: string, rest: object = {}) {
  const request = await pendingOf(person, runId);
  const { status, body } = await person.post(`/api/v1/approvals/${request.id}/decision`, { decision, ...rest });
  if (status !== 200) throw new Error(`The decision was refused: ${JSON.stringify(body)}`);
  return request;
}
