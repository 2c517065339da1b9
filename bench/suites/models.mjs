// What an llm step adds to a run, against the provider's SDK making the same call to an instant provider.
import OpenAI from 'openai';
import { documentOf, MODEL, providerAt } from '../workloads.mjs';

const CALLS = 10;

/** Calls in a row, each given the answer to the one before. */
function conversation(length) {
  const nodes = Array.from({ length }, (_, index) => ({
    id: `s${index}`,
    type: 'llm',
    model: MODEL,
    prompt: index === 0 ? '0' : `{{ nodes.s${index - 1}.output.text }}`,
  }));
  const output = { text: `{{ nodes.s${length - 1}.output.text }}` };
  return { document: documentOf(`llm${length}`, nodes, output), input: {}, output: { text: String(length) } };
}

export default async function models(bench) {
  const outside = await bench.outside();
  const tale = await bench.onServers(outside.env);
  await tale.applySettings(providerAt(outside));
  const sdk = new OpenAI({ baseURL: `${outside.url}/v1`, apiKey: 'none', maxRetries: 0 });
  async function oneCall() {
    const { choices } = await sdk.chat.completions.create({ model: MODEL, messages: [{ role: 'user', content: '0' }] });
    if (choices[0].message.content !== '1') throw new Error(`The provider answered ${JSON.stringify(choices)}.`);
  }

  const { short, long, SDK } = await bench.compare(`runs of 1 and ${CALLS + 1} llm steps, and one call`, 1, {
    short: await tale.deployed(conversation(1)),
    long: await tale.deployed(conversation(CALLS + 1)),
    SDK: { operation: oneCall },
  });
  const step = (long.p50 - short.p50) / CALLS;
  bench.report.figure('one more llm step, with its call', step, ' ms');
  bench.report.ratio("what the step adds to the call, over the SDK's time for it", step / SDK.p50 - 1, { atMost: 3 });
}
