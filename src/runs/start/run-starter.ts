import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Actor } from '../../auth/actor.js';
import { DocumentsService } from '../../automations/documents.service.js';
import { readRunInput, requireFittingInput } from '../../automations/run-input.js';
import type { Json } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { merged } from '../../common/merged.js';
import { Refusal } from '../../common/refusal.js';
import type { Automation } from '../../engine/document/automation.js';
import { storageIdsIn } from '../../engine/values/file-value.js';
import { withMockFiles } from '../../files/mock-run-files.js';
import { takeFiles } from '../../files/run-files.js';
import { Batcher } from '../../infra/batcher.js';
import { Database } from '../../infra/database/database.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { newId } from '../../infra/ids.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { RunQueue } from '../run-queue.js';
import { type Run, scopeOf } from '../run.js';
import { Backlog } from './backlog.js';
import { insertRuns, type NewRun, type StartKey } from './insert-runs.js';
import {
  type AgentStarter,
  type AuthorityRequest,
  authorize,
  authorizeAgent,
  needsRunBy,
  requireAdmitted,
  requireMeant,
  requireRunBy,
  requireScopeToStart,
  type Starter,
} from './run-authority.js';
import { runOfKey } from './start-keys.js';
import { loadTarget, requireRunnable, type StartTarget } from './start-target.js';

const PRUNE_KEYS_MS = 60_000;

export interface StartRequest extends AuthorityRequest {
  input: Json;
  key?: StartKey;
  /** For a caller who must watch the run before it exists. */
  id?: string;
  callbacksOf?: string;
  /** Of a trigger in the document. */
  triggerKey?: string | null;
  /** Of the span that starts it, if no person does. */
  trace?: Run['trace'];
}

export interface Started {
  run: Run;
  /** The key had started this run before. */
  duplicate: boolean;
}

export interface AgentRequest {
  agentId: string;
  projectId: string;
  /** A built-in one, which no automation holds. */
  document: Automation;
  input: Json;
  privateTo?: string;
}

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

  /** For each, the refusal if there is one. Those of a remembered child share a statement. */
  async startChildren(tx: Transaction, parent: Run, requests: StartRequest[]): Promise<(Refusal | undefined)[]> {
    const starter = { organizationId: parent.organizationId, parent };
    const planned = new Map<StartRequest, NewRun>();
    for (const request of requests) {
      const run = await this.planFromMemory(tx, starter, request);
      if (run) planned.set(request, run);
    }
    const stored = planned.size > 0 ? await insertRuns(tx, [...planned.values()]) : [];
    for (const [at, request] of [...planned.keys()].entries()) if (!stored[at]) planned.delete(request);
    this.queue.addAfterCommit(
      tx,
      Array.from(planned.values(), ({ run }) => run),
    );
    const refusals: (Refusal | undefined)[] = [];
    for (const request of requests) {
      const alone = planned.has(request) ? undefined : this.startInTransaction(tx, starter, request);
      refusals.push(await alone?.then(() => undefined, asRefusal));
    }
    return refusals;
  }

  /** Gives the run's id. */
  async startAgent(tx: Transaction, starter: AgentStarter, request: AgentRequest): Promise<string> {
    const { agentId, document, input } = request;
    const run: Run = {
      ...(await authorizeAgent(tx, starter, request)),
      id: newId('run'),
      kind: 'agent',
      automationId: agentId,
      name: document.name,
      version: 1,
      documentId: await this.documents.store(tx, starter.organizationId, document),
      mode: 'live',
      replayOf: null,
    };
    await insertRuns(tx, [{ run, inputJson: JSON.stringify(input) }]);
    tx.afterCommit(() => this.queue.add(run));
    return run.id;
  }

  private async begin(
    sql: Sql,
    starter: Starter,
    request: StartRequest,
    insert: (run: NewRun) => Promise<boolean>,
  ): Promise<Started> {
    const { organizationId, parent } = starter;
    // Before the automation is looked up, so that a refusal says nothing of it.
    if (needsRunBy(starter, request)) await requireRunBy(sql, starter, request);
    requireScopeToStart(starter, request);
    let planned = await this.planFromMemory(sql, starter, request);
    while (!planned || !(await insert(planned))) {
      const target = await loadTarget(sql, organizationId, request, parent);
      this.targets.set(targetKey(starter, request), target);
      if (request.key) {
        await requireMeant(sql, starter, target, request);
        const run = await runOfKey(sql, organizationId, request.key);
        if (run) return { run, duplicate: true };
      }
      planned = await this.plan(sql, starter, request, target);
      if (parent) await requireAdmitted(sql, planned.run);
    }
    return { run: planned.run, duplicate: false };
  }

  private planFromMemory(sql: Sql, starter: Starter, request: StartRequest): Promise<NewRun | undefined> | undefined {
    const remembered = this.targets.get(targetKey(starter, request));
    return remembered && this.plan(sql, starter, request, remembered).catch((error: unknown) => void asRefusal(error));
  }

  private async plan(sql: Sql, starter: Starter, request: StartRequest, target: StartTarget): Promise<NewRun> {
    const { organizationId, actor, trigger, parent } = starter;
    // Again, since the insert holds only to what was true once the target had been read.
    if (needsRunBy(starter, request)) await requireRunBy(sql, starter, request);
    await requireMeant(sql, starter, target, request);
    const { version, documentId } = requireRunnable(target, request, Boolean(parent));
    const authority = await authorize(sql, starter, target, request);
    const automation = await this.documents.get(documentId, sql);
    const id = request.id ?? newId('run');
    const given = actor?.door === 'mcp' && !request.replayOf ? readRunInput(automation, request.input) : request.input;
    const input =
      request.mode === 'mock' ? await withMockFiles(sql, { organizationId, runId: id }, automation, given) : given;
    // A replay has the input of a run that a webhook may have started.
    const isDelivered = trigger === 'webhook' || request.replayOf !== undefined;
    requireFittingInput(automation, input, isDelivered ? LIMITS.inputBytes : undefined);
    // Only a caller who can try again is refused; a child, a schedule or an event would be lost.
    if (actor ?? (trigger === 'webhook' || trigger === 'form')) await this.backlog.admit(sql, organizationId);
    const run: Run = merged(authority, {
      id,
      kind: 'automation' as const,
      automationId: target.id,
      name: target.name,
      version,
      documentId,
      mode: request.mode,
      replayOf: request.replayOf ?? null,
      callbacksOf: request.callbacksOf,
      trace: request.trace ?? actor?.trace,
    });
    const inputJson = JSON.stringify(input);
    const storageIds = storageIdsIn(inputJson);
    if (storageIds.length > 0) await takeFiles(sql, scopeOf(run), storageIds);
    return { run, revision: target.revision, inputJson, key: request.key, triggerKey: request.triggerKey };
  }
}

function targetKey({ organizationId, parent }: Starter, { mode, version, name }: StartRequest): string {
  return `${organizationId} ${parent?.automationId} ${parent?.version} ${mode} ${version} ${name}`;
}

function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  throw error;
}
