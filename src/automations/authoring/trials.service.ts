import { Injectable } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { BUDGETS } from '../../auth/budgets/budget.js';
import { BudgetsService } from '../../auth/budgets/budgets.service.js';
import type { Json, JsonObject } from '../../common/json.js';
import type { Bench } from '../../engine/mock/bench.js';
import { mockRun } from '../../engine/mock/mock-run.js';
import { fitAnswer } from '../../engine/record/answer-budget.js';
import type { TestOptions, TestReport } from '../../engine/testing/run-tests.js';
import { selectTests } from '../../engine/testing/select-tests.js';
import { Database } from '../../infra/database/database.js';
import { requireAutomation, type VersionSelector } from '../automation-lookup.js';
import { readRunInput } from '../run-input.js';
import { SandboxProvider } from '../sandbox.provider.js';
import { VersionStore } from '../versions/version-store.js';
import { Checker, toVerdict } from './checker.js';

/** Nothing is stored to fetch later, so the answer may be as large as clients take. */
export const MOCK_ANSWER = {
  maxBytes: 200_000,
  howToFetch: 'Run again with `upTo: <node>`, whose output is never cut.',
};

export type TrialAnswer = { status?: string } & Record<string, unknown>;
type TestChoice = Pick<TestOptions, 'tests' | 'detail'>;

/** Mock runs and tests. They store nothing but a saved version's verdict. */
@Injectable()
export class TrialsService {
  constructor(
    private readonly db: Database,
    private readonly checker: Checker,
    private readonly versions: VersionStore,
    private readonly sandboxes: SandboxProvider,
    private readonly budgets: BudgetsService,
  ) {}

  async run(
    actor: Actor,
    document: unknown,
    options: Bench & { input?: Json; now?: string | number; vars?: JsonObject },
  ): Promise<TrialAnswer> {
    const { validation, environment } = await this.checker.validate(actor, document);
    const { automation, errors, warnings } = validation;
    if (!automation) return { status: 'invalid', trace: [], effects: [], validation: { errors, warnings } };
    const input = options.input === undefined ? {} : readRunInput(automation, options.input);
    await this.budgets.spend(BUDGETS.unstoredRuns, actor.organizationId);
    const sandbox = this.sandboxes.sandbox.shareOf(actor.organizationId);
    const { result } = await this.checker.whenRoom(actor, () =>
      mockRun({ ...options, input, automation, environment, sandbox }),
    );
    return fitAnswer({ ...result, validation: warnings.length > 0 ? { errors, warnings } : undefined }, MOCK_ANSWER);
  }

  async testDraft(actor: Actor, document: unknown, choice: TestChoice): Promise<TrialAnswer> {
    return (await this.test(actor, document, choice)).answer;
  }

  async testSaved(actor: Actor, name: string, selector: VersionSelector, choice: TestChoice): Promise<TrialAnswer> {
    const saved = await this.versions.load(await requireAutomation(this.db, actor, name), selector);
    const { version } = saved;
    const { answer, wholeSuite } = await this.test(actor, saved.automation, { ...choice, version });
    if (wholeSuite) await this.versions.recordVerdict(this.db, saved, toVerdict(wholeSuite, 'manual'));
    return { name, version, ...answer, recorded: wholeSuite && { version, testsPassed: wholeSuite.failed === 0 } };
  }

  private async test(
    actor: Actor,
    document: unknown,
    choice: TestChoice & { version?: number },
  ): Promise<{ answer: TrialAnswer; wholeSuite?: TestReport }> {
    const { validation, environment } = await this.checker.validate(actor, document, {
      isStored: choice.version !== undefined,
    });
    const { automation, errors, warnings } = validation;
    if (!automation) return { answer: { status: 'invalid', errors, warnings } };
    const count = selectTests(automation, choice.tests).length;
    await this.budgets.spend(BUDGETS.unstoredRuns, actor.organizationId, count);
    const { report, isWholeSuite } = await this.checker.test(actor, { automation, environment }, choice);
    const note = count === 0 ? 'The document has no tests; get_docs shows how to write them.' : undefined;
    return { answer: { ...report, note }, wholeSuite: isWholeSuite && count > 0 ? report : undefined };
  }
}
