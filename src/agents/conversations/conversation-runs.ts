import { Injectable } from '@nestjs/common';
import type { Role } from '../../auth/actor.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { readableBy } from '../../projects/project-access.js';
import { RunReader } from '../../runs/history/run-reader.js';
import { RunHooks } from '../../runs/run-hooks.js';
import type { Run, RunEnding } from '../../runs/run.js';
import { agentFailure, type Assignment, Assignments, type LoopEvent } from '../loop/assignment.js';
import { AgentRuns, RUN_NAMES } from '../project-agents/agent-runs.js';
import { ConversationEvents } from './conversation-events.js';
import { HISTORY_EVENTS, toHistory } from './history.js';
import { StoredDraft } from './stored-draft.js';

/** The worker's side of a conversation: each message is answered by one run. */
@Injectable()
export class ConversationRuns {
  constructor(
    private readonly db: Database,
    private readonly events: ConversationEvents,
    private readonly runs: AgentRuns,
    private readonly reader: RunReader,
    assignments: Assignments,
    hooks: RunHooks,
  ) {
    assignments.builtIn.set(RUN_NAMES.conversation, (run, { conversationId }) =>
      this.assignmentOf(run, conversationId as string),
    );
    hooks.onEnd.push({
      isFor: ({ name }) => name === RUN_NAMES.conversation,
      ended: (tx, run, ending) => this.ended(tx, run, ending),
    });
  }

  private assignmentOf(run: Run, conversationId: string): Assignment {
    const agent = this.runs.assignmentOf(run);
    return {
      ...agent,
      rights: () => this.requireStillReader(run).then(() => agent.rights()),
      transcript: {
        history: async () => toHistory(await this.events.before(this.db, conversationId, run.id, HISTORY_EVENTS)),
        draft: () => new StoredDraft((piece) => this.events.add(this.db, conversationId, run.id, piece)),
        mask: (event) => this.mask(run, event),
        add: (tx, event) => this.events.add(tx, conversationId, run.id, event),
      },
    };
  }

  /** A conversation outlives its runs, so it is stored masked. The agent's words are the run's output, and stay. */
  private async mask(run: Run, event: LoopEvent): Promise<LoopEvent> {
    if (event.type === 'assistant' && event.toolCalls.length === 0) return event;
    const mask = await this.reader.maskOf(run.organizationId, run.id);
    if (event.type === 'tool_result') return { ...event, text: mask.text(event.text) };
    const toolCalls = event.toolCalls.map((call) => ({ ...call, input: mask.value(call.input) ?? {} }));
    return { ...event, toolCalls };
  }

  private async requireStillReader({ organizationId, projectId, privateTo }: Run): Promise<void> {
    const personId = privateTo as string;
    const member = await this.db.row<{ role: Role }>(
      `SELECT role FROM memberships WHERE organization_id = $1 AND person_id = $2 AND role <> 'disabled'`,
      [organizationId, personId],
    );
    const isReadable = member && readableBy({ organizationId, personId, role: member.role, door: 'system' }, 'p.id');
    if (isReadable && (await this.db.row(`SELECT FROM projects p WHERE id = $1 AND ${isReadable}`, [projectId])))
      return;
    throw agentFailure('AGENT_ACCESS_LOST', 'The person who began this conversation can no longer read its project.');
  }

  private async ended(tx: Transaction, run: Run, { status, error }: RunEnding): Promise<void> {
    const { input } = (await tx.row('SELECT input FROM runs WHERE id = $1', [run.id])) as {
      input: { conversationId: string };
    };
    const { reason = 'UNKNOWN', message = error?.message ?? '', hint } = error?.failure ?? {};
    await this.events.add(tx, input.conversationId, run.id, {
      type: 'end',
      status,
      error: error && { reason, message, hint },
    });
  }
}
