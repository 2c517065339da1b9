import type { Client } from './client.ts';
import { documentOf } from './documents.ts';
import type { Installation } from './installation.ts';
import { settled, startRun } from './runs.ts';

let count = 0;

/** Deploys an automation of one node, and gives its name. */
export async function deployStep(client: Client, type: string, input: object = {}, rest: object = {}) {
  const name = `step-${++count}`;
  await client.deploy(documentOf(name, [{ id: 'step', type, input, ...rest }]));
  return name;
}

/** The run, once it has ended or needs a person. */
export async function runLive(client: Client, name: string, input: unknown = {}) {
  const runId = await startRun(client, name, input);
  const run = await settled(client, runId);
  return { ...run, runId, failure: run.error?.failure };
}

export async function runStep(client: Client, type: string, input?: object, rest?: object) {
  return runLive(client, await deployStep(client, type, input, rest));
}

/** Every row of every table, and the log: all the places that a secret could have been left in. */
export async function everythingKept(installation: Installation) {
  const tables = await installation.sql(
    `SELECT query_to_xml(format('SELECT t::text FROM %I t', tablename), false, false, '')::text AS rows
     FROM pg_tables WHERE schemaname = 'public'`,
  );
  return [...tables.map(({ rows }) => rows), ...installation.programs.map(({ output }) => output)].join('\n');
}
