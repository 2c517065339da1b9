import { Injectable } from '@nestjs/common';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { Lifecycle } from '../../infra/lifecycle.js';
import { Queues } from '../../infra/queue/queues.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { estimateTokens } from '../../models/model-call.js';
import { BackgroundWrites, type Lease, LEASE_END } from '../indexing/background-writes.js';
import { EMBED_QUEUE } from '../indexing/queue-names.js';
import { EmbeddingFailed, EmbeddingModel, MinuteSpent } from './embedding-model.js';
import { DEFAULT_CONCURRENT_REQUESTS, type Space, SPACE_COLUMNS } from './spaces.js';
import { addVectors, type ChunkVector, dropVectorTable } from './vector-store.js';

interface Pending {
  chunkId: number;
  shelf: number;
  index: number;
  text: string;
  documentId: string;
  documentTurn: number;
  failures: number;
}

const ORGANIZATIONS_AT_ONCE = 4;
const REQUEST_CHUNKS = 32;
const WRITE_CHUNKS = 8;
const SWEEP_MS = 3000;
/** After this long an organization lets others have their turn. */
const STINT_MS = 30_000;
const RETRY_MS = { first: 2000, last: 300_000 };
const WAITING = `d.status = 'indexed' AND d.embedded_chunks < d.chunk_count`;
const DUE = `s.retired_at IS NULL AND s.lease_until <= now()
             AND EXISTS (SELECT FROM knowledge_documents d WHERE d.organization_id = s.organization_id AND ${WAITING})`;

/** Gives every indexed chunk a vector of the current model. One worker at a time serves an organization. */
@Injectable()
export class Embedder {
  constructor(
    private readonly db: Database,
    private readonly queues: Queues,
    private readonly writes: BackgroundWrites,
    private readonly model: EmbeddingModel,
    private readonly lifecycle: Lifecycle,
    upkeep: Upkeep,
  ) {
    queues.consume(EMBED_QUEUE, ORGANIZATIONS_AT_ONCE, (id) => this.handle(id));
    upkeep.every(SWEEP_MS, 'embedding sweep', () => this.sweep());
  }

  /** For a new document. It does not sit out a long pause that another document's failures may have caused. */
  async welcome(organizationId: string): Promise<void> {
    await this.db.rows(
      `UPDATE knowledge_spaces SET lease_until = now()
       WHERE organization_id = $1 AND failures > 0 AND lease_until > ${LEASE_END} + interval '1 second'`,
      [organizationId],
    );
    await this.wake(organizationId);
  }

  /** Wakes the organizations that have chunks waiting, or just this one. */
  private async wake(organizationId: string | null): Promise<void> {
    const due = await this.db.rows<{ id: string; turn: number }>(
      `SELECT organization_id AS id, turn FROM knowledge_spaces s
       WHERE ($1::text IS NULL OR organization_id = $1) AND ${DUE}`,
      [organizationId],
    );
    for (const wake of due) this.queues.wake(EMBED_QUEUE, wake);
  }

  private async sweep(): Promise<void> {
    await this.wake(null);
    // By then no search is still reading it.
    const retired = await this.db.rows<{ id: number }>(
      `SELECT id FROM knowledge_spaces WHERE retired_at < now() - interval '1 minute'`,
    );
    for (const { id } of retired) {
      await this.db.transaction(async (tx) => {
        await tx.rows('DELETE FROM knowledge_spaces WHERE id = $1', [id]);
        await dropVectorTable(tx, id);
      });
    }
  }

  private async handle(organizationId: string): Promise<void> {
    if (this.lifecycle.stopping.aborted) return;
    const space = await this.db.row<Space & { failures: number }>(
      `UPDATE knowledge_spaces s SET turn = turn + 1, lease_until = ${LEASE_END}
       WHERE organization_id = $1 AND ${DUE} RETURNING ${SPACE_COLUMNS}, failures`,
      [organizationId],
    );
    if (!space) return;
    const lease: Lease = { table: 'knowledge_spaces', id: space.id, turn: space.turn };
    try {
      await this.writes.holding(lease, () => this.embedForAStint(lease, space));
      await this.release(lease, 0);
    } catch (error) {
      if (this.lifecycle.stopping.aborted) return this.release(lease, 0);
      if (error instanceof MinuteSpent) return this.release(lease, error.retryAfterMs);
      if (!(error instanceof EmbeddingFailed)) throw error;
      const pauseMs = Math.max(RETRY_MS.first * 2 ** space.failures, error.retryAfterMs);
      return this.release(lease, Math.min(pauseMs, RETRY_MS.last), error.message);
    }
    await this.wake(organizationId);
  }

  private async release({ id, turn }: Lease, pauseMs: number, error?: string): Promise<void> {
    await this.db.rows(
      `UPDATE knowledge_spaces SET turn = turn + 1, lease_until = now() + $3 * interval '1 millisecond',
                                   error = coalesce($4, error), failures = failures + ($4 IS NOT NULL)::integer
       WHERE id = $1 AND turn = $2`,
      [id, turn, pauseMs, error ?? null],
    );
  }

  private async embedForAStint(lease: Lease, space: Space): Promise<void> {
    for (const end = Date.now() + STINT_MS; Date.now() < end;) {
      const requests = await this.nextRequests(space);
      if (requests.length === 0) return;
      const answers = await Promise.allSettled(requests.map((chunks) => this.embed(space, chunks)));
      for (const answer of answers) if (answer.status === 'fulfilled') await this.store(lease, answer.value);
      for (const answer of answers) if (answer.status === 'rejected') throw answer.reason;
    }
  }

  private async nextRequests({ organizationId, config }: Space): Promise<Pending[][]> {
    const atOnce = config.maxConcurrentRequests ?? DEFAULT_CONCURRENT_REQUESTS;
    const pending = await this.db.rows<Pending>(
      `SELECT c.id AS "chunkId", c.shelf, c.index, c.text, d.id AS "documentId", d.turn AS "documentTurn",
              d.embedding_failures AS failures
       FROM (SELECT * FROM knowledge_documents d WHERE organization_id = $1 AND ${WAITING}
             ORDER BY embedding_failures, id LIMIT $2) d,
            LATERAL (SELECT id, shelf, index, text FROM knowledge_chunks
                     WHERE file_id = d.file_id AND index >= d.embedded_chunks ORDER BY index LIMIT $2) c
       ORDER BY d.embedding_failures, d.id, c.index LIMIT $2`,
      [organizationId, atOnce * REQUEST_CHUNKS],
    );
    return packRequests(pending, config.maxTokensPerMinute ?? Infinity).slice(0, atOnce);
  }

  private async embed(space: Space, chunks: Pending[]): Promise<(Pending & ChunkVector)[]> {
    try {
      const texts = chunks.map(({ text }) => text);
      const vectors = await this.model.embed(space, { texts, signal: this.lifecycle.stopping });
      return chunks.map((chunk, index) => ({ ...chunk, vector: vectors[index] as number[] }));
    } catch (error) {
      if (!(error instanceof EmbeddingFailed)) throw error;
      // These documents go last, so that one which the model refuses does not hold up the others.
      await this.db.rows(
        'UPDATE knowledge_documents SET embedding_failures = embedding_failures + 1 WHERE id = ANY ($1::text[])',
        [chunks.map(({ documentId }) => documentId)],
      );
      throw error;
    }
  }

  private async store(lease: Lease, chunks: (Pending & ChunkVector)[]): Promise<void> {
    for (let first = 0; first < chunks.length; first += WRITE_CHUNKS) {
      await this.writes.writeUnder(lease, async (tx) => {
        const counted: ChunkVector[] = [];
        for (const chunk of chunks.slice(first, first + WRITE_CHUNKS))
          if (await countIn(tx, chunk)) counted.push(chunk);
        if (counted.length > 0) await addVectors(tx, lease.id as number, counted);
        await tx.rows('UPDATE knowledge_spaces SET error = NULL, failures = 0 WHERE id = $1 AND failures > 0', [
          lease.id,
        ]);
      });
    }
  }
}

/** False when the document has changed meanwhile, or when the chunk before this one got no vector. */
async function countIn(tx: Transaction, { documentId, documentTurn, index }: Pending): Promise<boolean> {
  const counted = await tx.row(
    `UPDATE knowledge_documents SET embedded_chunks = embedded_chunks + 1
     WHERE id = $1 AND turn = $2 AND embedded_chunks = $3 RETURNING id`,
    [documentId, documentTurn, index],
  );
  return counted !== undefined;
}

/** A document that was in a failed request shares no later one. */
function packRequests(pending: Pending[], maxTokens: number): Pending[][] {
  const requests: Pending[][] = [];
  let tokens = 0;
  for (const chunk of pending) {
    const request = requests.at(-1);
    const own = estimateTokens(chunk.text);
    const mayShare = chunk.failures === 0 || request?.[0]?.documentId === chunk.documentId;
    const fits = request && mayShare && request.length < REQUEST_CHUNKS && tokens + own <= maxTokens;
    if (fits) request.push(chunk);
    else requests.push([chunk]);
    tokens = fits ? tokens + own : own;
  }
  return requests;
}
