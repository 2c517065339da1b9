import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Refusal } from '../../common/refusal.js';
import { MINUTE_MS } from '../../common/time.js';
import { Config } from '../../infra/config/config.js';
import { Database } from '../../infra/database/database.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import type { Budget } from './budget.js';

/** A process draws this share of a bucket at a time, which spares most requests a round trip. */
const DRAW_SHARE = 0.01;
const PRUNE_INTERVAL_MS = 10 * MINUTE_MS;

interface Bucket {
  key: string;
  burst: number;
  perMs: number;
  /** Drawn from the shared bucket and not yet spent. */
  held: number;
  /** What the shared bucket had left at `seenAt`. Others can only have lowered it since. */
  seen: number;
  seenAt: number;
  drawing?: Promise<void>;
}

export function rateLimited(message: string, retryAfterMs: number): Refusal {
  return new Refusal('rate-limited', 'RATE_LIMITED', message, {
    hint: 'Wait for data.retryAfterMs, then try again.',
    data: { retryAfterMs },
  });
}

@Injectable()
export class BudgetsService {
  private readonly buckets = new LRUCache<string, Bucket>({ max: 20_000 });

  constructor(
    private readonly db: Database,
    private readonly config: Config,
    upkeep: Upkeep,
  ) {
    upkeep.every(PRUNE_INTERVAL_MS, 'prune budgets', () =>
      db.rows(`DELETE FROM budget_buckets WHERE updated_at < now() - interval '1 hour'`),
    );
  }

  /** Refuses with RATE_LIMITED when the holder's budget is spent. */
  async spend(budget: Budget, holder: string, count = 1): Promise<void> {
    const waitMs = await this.trySpend(budget, holder, count);
    if (waitMs > 0) throw rateLimited(`The ${budget.name} budget is used up.`, waitMs);
  }

  /** Spends and answers 0, or spends nothing and answers how many milliseconds to wait. */
  async trySpend(budget: Budget, holder: string, count = 1): Promise<number> {
    const bucket = this.bucket(budget, holder);
    const cost = Math.min(count, bucket.burst);
    while (bucket.held < cost) {
      const lacking = cost - bucket.held;
      const atBest = bucket.seen + (Date.now() - bucket.seenAt) * bucket.perMs;
      if (atBest < lacking) return Math.ceil((lacking - atBest) / bucket.perMs);
      bucket.drawing ??= this.draw(bucket, lacking).finally(() => (bucket.drawing = undefined));
      await bucket.drawing;
    }
    bucket.held -= cost;
    return 0;
  }

  /** Charges only an attempt that throws. It pays first, so that a spent budget stops a lucky guess too. */
  async spendOnFailure<Result>(budget: Budget, holder: string, attempt: () => Promise<Result>): Promise<Result> {
    await this.spend(budget, holder);
    const result = await attempt();
    this.bucket(budget, holder).held += 1;
    return result;
  }

  private bucket(budget: Budget, holder: string): Bucket {
    const key = `${budget.name}/${holder}`;
    let bucket = this.buckets.get(key);
    if (!bucket) {
      const scale = budget.scaled ? this.config.env.TALE_RATE_LIMIT_SCALE : 1;
      const burst = Math.max(1, Math.floor(budget.burst * scale));
      bucket = { key, burst, perMs: (budget.perMinute * scale) / MINUTE_MS, held: 0, seen: burst, seenAt: Date.now() };
      this.buckets.set(key, bucket);
    }
    return bucket;
  }

  private async draw(bucket: Bucket, needed: number): Promise<void> {
    const wanted = Math.max(needed, Math.min(Math.floor(bucket.burst * DRAW_SHARE), 1_000_000));
    const [drawn] = await this.db.rows<{ tokens: number; granted: number }>(
      `INSERT INTO budget_buckets AS b (key, tokens, granted, updated_at) VALUES ($1, $2::float8 - $3::int, $3, now())
       ON CONFLICT (key) DO UPDATE SET (tokens, granted, updated_at) = (
         SELECT level - share, share, greatest(now(), b.updated_at)
         FROM least($2, b.tokens + greatest(0, extract(epoch FROM now() - b.updated_at)) * 1000 * $5::float8) AS level,
              LATERAL (SELECT CASE WHEN level < $4::int THEN 0 ELSE least($3, floor(level)) END AS share) AS taken)
       RETURNING tokens, granted`,
      [bucket.key, bucket.burst, wanted, needed, bucket.perMs],
    );
    bucket.held += drawn?.granted ?? 0;
    bucket.seen = drawn?.tokens ?? 0;
    bucket.seenAt = Date.now();
  }
}
