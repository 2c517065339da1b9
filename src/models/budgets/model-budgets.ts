import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { HOUR_MS } from '../../common/time.js';
import { roundCents } from '../../engine/record/model-usage.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { newId } from '../../infra/ids.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { PoliciesService } from '../../settings/policies/policies.service.js';
import { PolicyRegistry } from '../../settings/policies/policy-registry.js';
import { CALL_TIMEOUT_MS, type ModelCaller, type Usage } from '../model-call.js';
import { ModelError } from '../model-error.js';
import { checkScopes, Standings } from '../policies/scoped-rules.js';
import type { Price } from '../prices.js';
import { BUDGETS, describeLimit, type Limit, limitsFor, today } from './budget-policy.js';
import { BudgetWarnings } from './budget-warnings.js';
import { ReservationLine } from './reservation-line.js';
import { type Spending, UsageLedger } from './usage-ledger.js';

/** An answer that could only be shorter is not worth its prompt. */
const LEAST_OUTPUT_TOKENS = 16;
const RESERVATION_MS = CALL_TIMEOUT_MS + 60_000;
const LONGEST_PERIOD_DAYS = 31;
const TIDY_MS = 6 * HOUR_MS;

/** A call that is about to be made. */
export interface Expense {
  provider: string;
  model: string;
  price?: Price;
  inputTokens: number;
  /** The longest answer that is wanted. */
  outputTokens: number;
  signal?: AbortSignal;
}

export interface Allowance {
  /** What the answer must be held to, if a budget counts its tokens. */
  outputTokens?: number;
  /** Call it once, however the call ended. */
  settle(usage: Usage | undefined): Promise<void>;
}

/** Reserves the most that a call can use before it leaves, so that concurrent calls cannot overspend together. */
@Injectable()
export class ModelBudgets {
  private readonly lines = new LRUCache<string, ReservationLine>({
    max: 10_000,
    memoMethod: () => new ReservationLine(),
  });

  constructor(
    registry: PolicyRegistry,
    upkeep: Upkeep,
    private readonly db: Database,
    private readonly policies: PoliciesService,
    private readonly standings: Standings,
    private readonly ledger: UsageLedger,
    private readonly warnings: BudgetWarnings,
  ) {
    registry.add(BUDGETS, { check: checkScopes });
    upkeep.every(TIDY_MS, 'model budgets', () =>
      db.rows(
        'WITH old AS (DELETE FROM model_reservations WHERE day < $1) DELETE FROM model_budget_warnings WHERE first_day < $1',
        [today() - LONGEST_PERIOD_DAYS],
      ),
    );
  }

  async allow(caller: ModelCaller, expense: Expense): Promise<Allowance> {
    const day = today();
    const entry = { caller, day, provider: expense.provider, model: expense.model };
    const { enabled, rules } = await this.policies.get(caller.organizationId, BUDGETS);
    const limits = enabled ? limitsFor(rules, caller, await this.standings.of(caller), day) : [];
    if (limits.length === 0) return { settle: async (usage) => usage && this.ledger.record({ ...entry, usage }) };

    requirePrice(limits, expense);
    await this.ledger.flush();
    const reservationId = newId('rsv');
    const line = this.lines.memo([caller.organizationId, caller.personId, caller.apiKeyId, caller.projectId].join());
    const outputTokens = await line.whenRoom(expense.signal, () =>
      this.db.transaction((tx) => this.reserve(tx, { id: reservationId, caller, day }, limits, expense)),
    );
    return {
      outputTokens: limits.some(({ measure }) => measure !== 'maxRequests') ? outputTokens : undefined,
      settle: async (usage) => {
        await this.ledger.record({ ...entry, usage, reservationId });
        if (usage) await this.warnings.check(caller.organizationId, limits);
      },
    };
  }

  /** Gives the reserved length of the answer, or the limit whose rest is held by calls under way. */
  private async reserve(
    tx: Transaction,
    { id, caller, day }: { id: string; caller: ModelCaller; day: number },
    limits: Limit[],
    expense: Expense,
  ): Promise<number | Limit> {
    const { organizationId, personId = null, apiKeyId = null, projectId = null } = caller;
    await tx.lock(`model-budgets/${organizationId}`);
    const spending = await this.ledger.spending(tx, organizationId, limits);
    const states = limits.map((limit, index) => ({ limit, ...(spending[index] as Spending) }));
    const outputTokens = Math.min(...states.map(({ limit, used }) => affordableOutput(limit, used, expense)));
    const most = amountsOf(expense, outputTokens);
    const busy = states.find(
      ({ limit, used, reserved }) => reserved > 0 && used + reserved + most[limit.measure] > limit.max,
    );
    if (busy) return busy.limit;
    await tx.rows(
      `INSERT INTO model_reservations
         (id, organization_id, day, person_id, api_key_id, project_id, tokens, cost_cents, expires_at)
       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, now() + $9 * interval '1 millisecond')`,
      [id, organizationId, day, personId, apiKeyId, projectId, most.maxTokens, most.maxCostCents, RESERVATION_MS],
    );
    return outputTokens;
  }
}

function amountsOf({ inputTokens: input, price }: Expense, output: number): Record<Limit['measure'], number> {
  return { maxTokens: input + output, maxCostCents: price?.({ input, output }) ?? 0, maxRequests: 1 };
}

/** The longest answer that the rest of this limit pays for. */
function affordableOutput(limit: Limit, used: number, expense: Expense): number {
  const { measure, max, period } = limit;
  const amount = (output: number): number => amountsOf(expense, output)[measure];
  const rest = roundCents(max - used);
  const wanted = expense.outputTokens;
  if (amount(wanted) <= rest) return wanted;
  if (amount(Math.min(wanted, LEAST_OUTPUT_TOKENS)) <= rest)
    return Math.floor((wanted * (rest - amount(0))) / (amount(wanted) - amount(0)));
  throw new ModelError(
    'LLM_BUDGET_EXCEEDED',
    `The ${describeLimit(limit)} has ${Math.max(0, rest)} left, too little for this call.`,
    {
      params: { scope: limit.pool, period, limit: measure, max, used },
      hint: 'Wait for the next period, or ask an admin to change the policy budgets.',
    },
  );
}

function requirePrice(limits: Limit[], { price, provider, model }: Expense): void {
  const limit = limits.find(({ measure }) => measure === 'maxCostCents');
  if (!limit || price) return;
  throw new ModelError(
    'LLM_PRICE_UNKNOWN',
    `The price of "${model}" is unknown, so the ${describeLimit(limit)} cannot hold it.`,
    {
      params: { provider, model },
      hint: 'Choose a model that has a price, or give this one a price in catalog.models of a provider of your own.',
    },
  );
}
