import type { Client } from '../support/client.ts';
import { chain, documentOf, single } from '../support/documents.ts';
import { Installation } from '../support/installation.ts';

export let tale: Installation;
export let owner: Client;

export const ask = (id = 'ask', rest: object = {}) => ({
  id,
  type: 'human.ask',
  input: { question: 'Go on?' },
  ...rest,
});
export const sleep = (seconds: number) => ({ id: 'nap', type: 'wait.sleep', input: { seconds } });
export const child = (automation: string, rest: object = {}) => ({
  id: 'child',
  type: 'subautomation',
  automation,
  ...rest,
});
export const codeOf = async (tool: string, args: object, client = owner) => (await client.refused(tool, args)).code;
export const answer = (run: any, text: string, client = owner) =>
  client.attempt('answer_run_ask', { runId: run.runId, askId: run.ask.askId, answer: text });

export async function start() {
  owner = (tale = await Installation.start()).owner;
  await owner.deploy(chain('chain'));
  await owner.deploy(single('echo', 'return input.value;'));
  await owner.deploy(documentOf('asking', [ask()]));
  await owner.deploy(documentOf('sleeping', [sleep(3600)]));
}
export const stop = () => tale.close();
