import type { Client } from '../support/client.ts';
import { policyChange } from '../support/settings.ts';

/** 0.1 cents for each token in and 0.2 for each token out, so the fake provider's usual answer costs 2 cents. */
export const PRICED = {
  source: 'models-endpoint',
  models: [{ id: 'fake-model', price: { input: 100_000, output: 200_000 } }],
};

export const llmAutomation = (name: string, node: object = {}) => ({
  name,
  nodes: [{ id: 'ask', type: 'llm', model: 'fake-model', prompt: '{{ input.prompt }}', ...node }],
  output: '{{ nodes.ask.output }}',
});

/** Runs it live to its end. `step` is the record of the node `ask`. */
export async function runLive(client: Client, name: string, input: object = { prompt: 'Hello' }) {
  const { runId } = await client.call('start_run', { name, input });
  const { run, record } = await client.call('get_run', { runId, waitMs: 30_000, include: ['record'] });
  return { ...run, failure: run.error?.failure, step: record.nodes.find(({ nodeId }) => nodeId === 'ask') };
}

export const planOf = async (client: Client, change: object) =>
  (await client.call('plan_settings', { changes: [change] })).changes[0];

/** The paths that a plan of this policy refuses. */
export async function refusedPaths(client: Client, key: string, config: object) {
  const { refusal } = await planOf(client, policyChange(key, config));
  return refusal?.data.issues.map(({ path }) => path);
}
