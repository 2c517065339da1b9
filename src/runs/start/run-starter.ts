import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { type Actor, requireRole } from '../../auth/actor.js';
import { DocumentsService } from '../../automations/documents.service.js';
import { readRunInput } from '../../automations/run-input.js';
import type { TriggerKind } from '../../connectors/live-action.js';
import { checkRunInput } from '../../engine/execution/execute.js';
import type { Automation } from '../../engine/document/automation.js';
import { Refusal } from '../../engine/refusal.js';
import type { Json } from '../../engine/values/json.js';
import { Batcher } from '../../infra/batcher.js';
import { Database } from '../../infra/database/database.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { newId } from '../../infra/ids.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { RunQueue } from '../run-queue.js';
import type { Run } from '../run.js';
import { Backlog } from './backlog.js';
import { insertRuns, type NewRun, type StartKey } from './insert-runs.js';
import { runOfKey } from './start-keys.js';
import {
  chooseProject,
  loadTarget,
  type ProjectChoice,
  requireRunnable,
  requireVisible,
  type StartTarget,
  type TargetQuery,
} from './start-target.js';

const PRUNE_KEYS_MS = 60_000;

/** Who starts a run: a person, a trigger, or a run that needs a child. */
export type Starter = { organizationId: string } & (
  | { actor: Actor; trigger?: undefined; parent?: undefined }
  | { actor?: undefined; trigger: TriggerKind; parent?: undefined }
  | { actor?: undefined; trigger?: undefined; parent: Run }
);

export interface StartRequest extends TargetQuery, ProjectChoice {
  input: Json;
  key?: StartKey;
  /** For a caller who must watch the run before it exists. */
  id?: string;
  replayOf?: string;
  /** The parent's agent chose this child, so its writes wait as the agent's own would. */
  byModel?: true;
  privateTo?: string | null;
}

export interface Started {
  run: Run;
  /** The key had started this run before. */
  duplicate: boolean;
}

export type AgentRunStart = Pick<
  Run,
  'organizationId' | 'projectId' | 'startedBy' | 'startedVia' | 'triggerKind' | 'privateTo' | 'apiKeyId'
> & {
  agentId: string;
  document: Automation;
  input: Json;
};

export const byPerson = (actor: Actor): Starter => ({ organizationId: actor.organizationId, actor });

/** The one way in which runs begin. A start is answered only once its row is committed. */
@Injectable()
export class RunStarter {
  /** Never trusted alone: the insert checks the revision, and a refusal is made from a fresh read. */
  private readonly targets = new LRUCache<string, StartTarget>({ max: 5000 });
  private readonly inserts: Batcher<NewRun, boolean>;

  constructor(
    private readonly db: Database,
    private readonly documents: DocumentsService,
    private readonly queue: RunQueue,
    private readonly backlog: Backlog,
    upkeep: Upkeep,
  ) {
    this.inserts = new Batcher(
      (runs) => insertRuns(db, runs),
      ({ inputJson }) => inputJson.length,
    );
    upkeep.every(PRUNE_KEYS_MS, 'prune start keys', () => db.rows('DELETE FROM run_keys WHERE expires_at < now()'));
  }

  /** Concurrent starts share a commit. */
  async start(starter: Starter, request: StartRequest): Promise<Started> {
    const started = await this.begin(this.db, starter, request, (run) => this.inserts.add(run));
    if (!started.duplicate) this.queue.add(started.run);
    return started;
  }

  /** For a start that must commit with something else. A refusal leaves the transaction usable. */
  async startInTransaction(tx: Transaction, starter: Starter, request: StartRequest): Promise<Started> {
    const started = await this.begin(tx, starter, request, async (run) => (await insertRuns(tx, [run]))[0] === true);
    if (!started.duplicate) tx.afterCommit(() => this.queue.add(started.run));
    return started;
  }

  /** Starts a live run of a built-in document, which no automation holds. The caller has checked access. */
  async startForAgent(tx: Transaction, start: AgentRunStart): Promise<string> {
    const { organizationId, agentId, document, projectId, startedBy, startedVia, triggerKind, privateTo, input } =
      start;
    const id = newId('run');
    const documentId = await this.documents.store(tx, organizationId, document);
    await tx.rows(
      `INSERT INTO runs (id, organization_id, automation_id, name, version, document_id, project_id, mode, started_by,
                         started_via, trigger_kind, private_to, input, api_key_id)
       VALUES ($1, $2, $3, $4, 1, $5, $6, 'live', $7, $8, $9, $10, $11, $12)`,
      [
        id,
        organizationId,
        agentId,
        document.name,
        documentId,
        projectId,
        startedBy,
        startedVia,
        triggerKind,
        privateTo,
        JSON.stringify(input),
        start.apiKeyId,
      ],
    );
    tx.afterCommit(() => this.queue.add({ id, organizationId }));
    return id;
  }

  private async begin(
    sql: Sql,
    starter: Starter,
    request: StartRequest,
    insert: (run: NewRun) => Promise<boolean>,
  ): Promise<Started> {
    const { organizationId, actor } = starter;
    if (actor && request.mode === 'live') requireRole(actor, 'developer');
    const cacheKey = `${organizationId} ${request.mode} ${request.version} ${request.name}`;
    const remembered = this.targets.get(cacheKey);
    let planned = remembered && (await this.plan(sql, starter, request, remembered).catch(unlessRefusal));
    while (!planned || !(await insert(planned))) {
      const target = await loadTarget(sql, organizationId, request);
      this.targets.set(cacheKey, target);
      if (request.key) {
        if (actor) await requireVisible(sql, actor, target);
        const run = await runOfKey(sql, organizationId, request.key);
        if (run) return { run, duplicate: true };
      }
      planned = await this.plan(sql, starter, request, target);
    }
    return { run: planned.run, duplicate: false };
  }

  private async plan(sql: Sql, starter: Starter, request: StartRequest, target: StartTarget): Promise<NewRun> {
    const { organizationId, actor, trigger, parent } = starter;
    if (actor) await requireVisible(sql, actor, target);
    const { version, documentId } = requireRunnable(target, request, Boolean(parent));
    const projectId = parent ? parent.projectId : await chooseProject(sql, starter, target, request);
    const automation = await this.documents.get(documentId, sql);
    const input = actor?.door === 'mcp' ? readRunInput(automation, request.input) : request.input;
    const refused = checkRunInput(automation, input);
    if (refused) {
      throw new Refusal('invalid', 'AUTOMATION_INPUT_INVALID', refused.message, {
        hint: refused.hint,
        data: refused.params,
      });
    }
    // Only a caller who can try again is refused; a child, a schedule or an event would be lost.
    if (actor ?? trigger === 'webhook') await this.backlog.admit(sql, organizationId);
    const run: Run = {
      id: request.id ?? newId('run'),
      organizationId,
      automationId: target.id,
      name: target.name,
      version,
      documentId,
      projectId,
      mode: request.mode,
      startedBy: actor?.personId ?? parent?.startedBy ?? null,
      apiKeyId: actor?.apiKeyId ?? parent?.apiKeyId ?? null,
      startedVia: actor?.door ?? trigger ?? 'parent',
      triggerKind: trigger ?? parent?.triggerKind ?? null,
      ancestors: parent
        ? [...(parent.ancestors ?? []), { id: parent.id, name: parent.name, byModel: request.byModel }]
        : null,
      replayOf: request.replayOf ?? null,
      privateTo: request.privateTo ?? parent?.privateTo ?? null,
    };
    return { run, revision: target.revision, inputJson: JSON.stringify(input), key: request.key };
  }
}

function unlessRefusal(error: unknown): undefined {
  if (error instanceof Refusal) return undefined;
  throw error;
}
