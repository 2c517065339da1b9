import { isDeepStrictEqual } from 'node:util';
import type { Json, JsonObject } from '../../common/json.js';
import { replaceLarges } from '../../common/large.js';
import { LIMITS } from '../../common/limits.js';
import type { AutomationTest, SimulatedFailure } from '../document/automation.js';
import { KEYS } from '../execution/journal-entries.js';
import { previewOf, withPreviews } from '../execution/set-apart.js';
import { nodeOfPath } from '../execution/step-path.js';
import type { Step } from '../execution/step.js';
import { findSecretsInText } from '../secrets/find-secrets.js';
import { jsonBytes } from '../values/fit.js';
import { type Answers, answersUnder, needsEachCall } from './call-stand-ins.js';
import { Glance } from './glance.js';
import { type RecordedRun, RecordReader } from './record-reader.js';

const MOST_UNREAD = 20;

/** An entry for `tests:` that repeats a run: its input, its clock, and what the outside world answered. */
export function reproducingTest(run: RecordedRun): { test: AutomationTest; note?: string } {
  const { state: whole, mask } = new RecordReader(run);
  const { state } = Glance.of(run);
  const cut = new Set<string>();
  let room = LIMITS.documentBytes;
  const fitted = (name: string, glanced: Json, read = (): Json => glanced): Json => {
    const bytes = jsonBytes(glanced) + (run.abridged?.bytesLeftOut.get(name) ?? 0);
    if (bytes <= room) return ((room -= bytes), read());
    cut.add(name);
    return previewOf(withPreviews(glanced));
  };
  const input = fitted('the input', run.input);
  const output = fitted('the output', run.output ?? null);
  const { vars = {} } = state.read(KEYS.facts) ?? {};
  const mocks: JsonObject = {};
  const sequences: Record<string, Json[]> = {};
  const failures: Record<string, SimulatedFailure> = {};
  const addCalls = (step: Step, answers: Answers): void => {
    const { id, forEach, use, failWhen, repeat, type } = step;
    const opened = (value: Json): Json => replaceLarges(value, ({ ref }) => run.open?.(ref) ?? ref.preview);
    for (const [path, error] of Object.entries(answers.failures)) {
      if ((room -= jsonBytes([path, error])) >= 0) failures[path] = error;
      else cut.add(id);
    }
    const { outputs } = answers;
    const [first] = outputs;
    if (first === undefined) return;
    const isRead = use === 'value' || failWhen || repeat || type === 'subautomation';
    // The default mock will do for many answers that nothing reads.
    if (!isRead && outputs.length > MOST_UNREAD) return;
    if (!forEach && outputs.every((output) => isDeepStrictEqual(output, first)))
      mocks[id] = fitted(id, first, () => opened(first));
    else sequences[id] = fitted(id, outputs, () => opened(outputs)) as Json[];
  };
  for (const step of state.reachedSteps().filter(({ code }) => !code)) {
    if (needsEachCall(step)) {
      for (const [called, answers] of answersUnder(state, step)) addCalls(called, answers);
      continue;
    }
    const outcomes = state.executionsOf(step).flatMap(({ outcome }) => outcome ?? []);
    const failed = outcomes.findLast((outcome) => outcome.status === 'failed');
    if (failed && state.entryOf(step)?.status === 'error') failures[step.id] = mask.text(failed.failure.message);
    else if (outcomes.length > 0) mocks[step.id] = fitted(step.id, state.outputOf(step), () => whole.outputOf(step));
  }
  const test = {
    name: `as in ${run.runId}`,
    input,
    now: new Date(run.startedAt).toISOString(),
    ...(Object.keys(vars).length > 0 && { vars }),
    ...(Object.keys(mocks).length > 0 && { mocks }),
    ...(Object.keys(sequences).length > 0 && { sequences }),
    ...(Object.keys(failures).length > 0 && { failures }),
    ...expectationOf({ ...run, output }),
  };
  // A document may hold nothing that looks like a secret, as even a mark does where a URL has its password.
  const shown = JSON.parse(JSON.stringify(mask.value(test as Json)), (key, value: Json) =>
    typeof value === 'string' && findSecretsInText(value, key).length > 0 ? null : value,
  ) as AutomationTest;
  const caveat =
    cut.size > 0 &&
    `A document cannot hold the run's values, so the test has only the start of ${[...cut].slice(0, 20).join(', ')}. Replace what "[cut: …]" marks.`;
  return { test: shown, note: [caveat, adviceOn(shown)].filter(Boolean).join(' ') || undefined };
}

/** As it stands, the test of a failed run proves no fix. */
function adviceOn({ expect, failures = {} }: AutomationTest): string | undefined {
  if (!expect?.failure) return undefined;
  const { node = '' } = expect.failure;
  return Object.keys(failures).some((path) => nodeOfPath(path) === node)
    ? `The test simulates the failure of ${node}, so it passes with or without a fix. To guard one, remove ${node} from its failures, and replace expect with what should be sent (effects) or returned (output).`
    : 'The test expects the failure. To guard a fix, replace expect with what should be sent (effects) or returned (output).';
}

function expectationOf({ status, output, error }: RecordedRun): Pick<AutomationTest, 'expect'> {
  if (status === 'success') return { expect: { output: output ?? null } };
  const path = error?.failure?.params.path;
  const node = typeof path === 'string' ? nodeOfPath(path) : error?.nodeId;
  return status === 'failed' ? { expect: { failure: node ? { node } : {} } } : {};
}
