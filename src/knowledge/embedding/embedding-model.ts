import { Injectable } from '@nestjs/common';
import { withTimeLimit } from '../../common/time-limit.js';
import { Database } from '../../infra/database/database.js';
import { asEpochMs } from '../../infra/database/sql.js';
import { estimateTokens, type ModelCaller } from '../../models/model-call.js';
import { ModelError } from '../../models/model-error.js';
import { ModelGateway } from '../../models/model-gateway.js';
import type { KnowledgeUser } from '../knowledge-access.js';
import type { Space } from './spaces.js';

/** The model gave no usable vectors. The message holds no secret. */
export class EmbeddingFailed extends Error {
  constructor(
    message: string,
    /** The job's next try waits for this. */
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

/** The requests or tokens of this minute are spent. */
export class MinuteSpent extends Error {
  constructor(readonly retryAfterMs: number) {
    super("The embedding model's limit for this minute is spent.");
  }
}

export interface EmbeddingCall {
  texts: string[];
  /** Who searches; absent while documents are embedded. */
  user?: KnowledgeUser;
  signal: AbortSignal;
}

const TIMEOUT_MS = { search: 10_000, indexing: 300_000 };
/** Added to the time that minTokensPerSecond allows, for connecting and for loading a local model. */
const GRACE_MS = 5000;

/** Calls a space's model within the limits of its setting. */
@Injectable()
export class EmbeddingModel {
  constructor(
    private readonly db: Database,
    private readonly gateway: ModelGateway,
  ) {}

  /** One vector of length 1 for each text. */
  async embed(space: Space, call: EmbeddingCall): Promise<number[][]> {
    const { minTokensPerSecond } = space.config;
    const tokens = call.texts.reduce((sum, text) => sum + estimateTokens(text), 0);
    await this.spend(space, tokens);
    const usualMs = call.user ? TIMEOUT_MS.search : TIMEOUT_MS.indexing;
    const timeoutMs = minTokensPerSecond ? GRACE_MS + Math.ceil((tokens / minTokensPerSecond) * 1000) : usualMs;
    const vectors = await this.request(space, call, call.user ? Math.min(timeoutMs, usualMs) : timeoutMs);
    return vectors.map(normalize);
  }

  private request(space: Space, { texts, user, signal }: EmbeddingCall, timeoutMs: number): Promise<number[][]> {
    return withTimeLimit(signal, timeoutMs, async (limited) => {
      try {
        signal.throwIfAborted();
        return (await this.gateway.embed(callerOf(space, user), space.config, texts, limited)).vectors;
      } catch (error) {
        signal.throwIfAborted();
        if (limited.aborted) throw new EmbeddingFailed(`The model gave no answer within ${timeoutMs} ms.`);
        throw error instanceof ModelError ? new EmbeddingFailed(error.message, error.details.retryAfterMs) : error;
      }
    });
  }

  private async spend({ id, config }: Space, tokens: number): Promise<void> {
    if (!config.maxRequestsPerMinute && !config.maxTokensPerMinute) return;
    const isOver = 'minute_ends_at <= now()';
    const admitted = await this.db.row(
      `UPDATE knowledge_spaces
       SET minute_requests = CASE WHEN ${isOver} THEN 0 ELSE minute_requests END + 1,
           minute_tokens = CASE WHEN ${isOver} THEN 0 ELSE minute_tokens END + $2,
           minute_ends_at = CASE WHEN ${isOver} THEN now() + interval '1 minute' ELSE minute_ends_at END
       WHERE id = $1 AND (${isOver} OR (coalesce(minute_requests < $3, true) AND coalesce(minute_tokens + $2 <= $4, true)))
       RETURNING id`,
      [id, tokens, config.maxRequestsPerMinute ?? null, config.maxTokensPerMinute ?? null],
    );
    if (admitted) return;
    const query = `SELECT ${asEpochMs('minute_ends_at - now()')} AS ms FROM knowledge_spaces WHERE id = $1`;
    throw new MinuteSpent((await this.db.row<{ ms: number }>(query, [id]))?.ms ?? 0);
  }
}

function callerOf({ organizationId }: Space, user?: KnowledgeUser): ModelCaller {
  if (!user) return { organizationId };
  const { apiKeyId, trace } = user;
  if (!('runId' in user)) return { organizationId, apiKeyId, trace, personId: user.personId };
  return { organizationId, apiKeyId, trace, personId: user.startedBy, projectId: user.projectId, runId: user.runId };
}

/** Only the direction counts, and at length 1 every component fits in half precision. */
function normalize(vector: number[]): number[] {
  const length = Math.hypot(...vector);
  if (!Number.isFinite(length) || length === 0) throw new EmbeddingFailed('The model gave a vector with no direction.');
  return vector.map((component) => Math.round((component / length) * 1e6) / 1e6);
}
