import { Injectable } from '@nestjs/common';
import type { JsonObject } from '../../common/json.js';
import { AGENT_PARTS } from '../../engine/execution/journal-entries.js';
import { Mask } from '../../engine/record/mask.js';
import { secretsIn } from '../../engine/record/named-secrets.js';
import { Database } from '../../infra/database/database.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { sha256 } from '../../infra/ids.js';
import type { ChatMessage } from '../../models/model-call.js';
import type { LiveCall } from '../../runs/calls/live-call.js';
import { RunReader } from '../../runs/history/run-reader.js';
import { RunHooks } from '../../runs/run-hooks.js';
import { AGENT_LIMITS } from '../harness.js';
import { agentFailure, type History } from '../loop/assignment.js';
import type { LoopContext } from '../loop/loop-context.js';
import { cutText } from '../tools/agent-tool.js';

type Exchange = Record<'prompt' | 'answer', string>;

const UNDER_KEY = 'automation_id = $1 AND hash = $2';

/** What an `agent` node with `memory` was asked and answered, by key. */
@Injectable()
export class AgentMemory {
  constructor(
    private readonly db: Database,
    private readonly runs: RunReader,
    hooks: RunHooks,
  ) {
    hooks.beforeErase.push(async (tx, ids) => {
      await tx.rows('DELETE FROM agent_memories WHERE run_id = ANY($1)', [ids]);
    });
  }

  /** A resume does not see what other runs have added since. */
  async recall(loop: LoopContext): Promise<History> {
    const address = addressOf(loop.call);
    const latest = await loop.remember(AGENT_PARTS.memory(loop.call.key), () => latestNumber(this.db, address));
    const newestFirst = await this.db.rows<{ exchange: Exchange }>(
      `SELECT exchange FROM agent_memories WHERE ${UNDER_KEY} AND number <= $3 ORDER BY number DESC`,
      [...address, latest],
    );
    const messages: ChatMessage[] = [];
    let room: number = AGENT_LIMITS.historyLength;
    for (const { exchange } of newestFirst) {
      room -= exchange.prompt.length + exchange.answer.length;
      if (room < 0) break;
      messages.unshift({ role: 'user', text: exchange.prompt }, { role: 'assistant', text: exchange.answer });
    }
    return { messages, isCut: messages.length / 2 < latest };
  }

  /** An exchange outlives its run and is shown to other runs, so it is stored masked. */
  async keep(loop: LoopContext, { prompt, answer }: Exchange): Promise<void> {
    const address = addressOf(loop.call);
    const { memoryLength, memoryExchanges } = AGENT_LIMITS;
    const mask = await this.maskOf(loop.call);
    // Cutting comes last, or half a secret could stay.
    const kept = (text: string): string => cutText(mask.text(text), memoryLength);
    const exchange: Exchange = { prompt: kept(prompt), answer: kept(answer) };
    const work = async (tx: Transaction): Promise<void> => {
      await tx.lock(`agent-memory/${address.join('/')}`);
      await tx.rows(
        `WITH forgotten AS (DELETE FROM agent_memories WHERE ${UNDER_KEY} AND number <= $3::int - $4::int)
         INSERT INTO agent_memories (automation_id, hash, number, organization_id, exchange, run_id)
         SELECT id, $2, $3, organization_id, $5, $6 FROM automations WHERE id = $1`,
        [
          ...address,
          (await latestNumber(tx, address)) + 1,
          memoryExchanges,
          JSON.stringify(exchange),
          loop.call.run.id,
        ],
      );
    };
    await loop.report(AGENT_PARTS.memory(loop.call.key), { work });
  }

  private async maskOf({ input, lease: { run } }: LiveCall): Promise<Mask> {
    let mask = new Mask(secretsIn([input]));
    for (const { id } of [run, ...(run.ancestors ?? [])])
      mask = mask.with(await this.runs.maskOf(run.organizationId, id));
    return mask;
  }
}

/** Deletes up to `limit` exchanges from before the time, and gives their number. */
export async function deleteMemories(sql: Sql, organizationId: string, before: Date, limit: number): Promise<number> {
  const deleted = await sql.rows(
    `DELETE FROM agent_memories WHERE (automation_id, hash, number) IN (
       SELECT automation_id, hash, number FROM agent_memories WHERE organization_id = $1 AND created_at < $2 LIMIT $3)
     RETURNING 1`,
    [organizationId, before, limit],
  );
  return deleted.length;
}

function addressOf({ run, input }: LiveCall): [automationId: string, hash: string] {
  const key = (input.memory as JsonObject).key;
  // Everyone whose key is missing would share one memory.
  if (typeof key !== 'number' && (typeof key !== 'string' || key.trim() === '')) {
    const hint = 'Make it an id that each run has, such as that of the chat.';
    throw agentFailure('AGENT_MEMORY_KEY_INVALID', 'memory.key is empty, or neither text nor a number.', hint);
  }
  return [run.automationId, sha256(JSON.stringify([run.projectId, run.privateTo, String(key)]))];
}

async function latestNumber(sql: Sql, address: string[]): Promise<number> {
  const query = `SELECT max(number) AS latest FROM agent_memories WHERE ${UNDER_KEY}`;
  return (await sql.row<{ latest: number | null }>(query, address))?.latest ?? 0;
}
