import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { DocumentsService } from '../../automations/documents.service.js';
import { Refusal } from '../../common/refusal.js';
import { effectsInChild } from '../../engine/execution/effects.js';
import type { Effect } from '../../engine/execution/host.js';
import { RUN_FORMAT } from '../../engine/execution/journal-entries.js';
import { Mask } from '../../engine/record/mask.js';
import { Batcher } from '../../infra/batcher.js';
import { Database } from '../../infra/database/database.js';
import { asEpochMs } from '../../infra/database/sql.js';
import { INPUT_ID, journalPages, OUTPUT_ID, readText } from '../journal/journal-rows.js';
import type { Question, RequestKind } from '../requests/request.js';
import { runNotFound, runVisibleTo, seesEveryRun } from '../run-access.js';
import { isFinished, type RunEnding, type RunStatus } from '../run.js';
import { findRuns } from './find-runs.js';
import { liveRelativesOf } from './replay-family.js';
import { RunLoader, TooHeavyHere } from './run-loader.js';
import { RUN_ROW_COLUMNS, type RunRow } from './run-row.js';
import { type FoundRun, requireKnownFormat, type RunStore } from './run-store.js';
import { ViewThread } from './view-thread.js';
import { makeView, type ViewArguments, type ViewName, type ViewResult } from './views.js';

export interface PendingRequest {
  id: string;
  kind: RequestKind;
  runId: string;
  nodeId: string;
  subject: Partial<Question>;
  createdAt: number;
  expiresAt: number | null;
}

/** How a child ended. A stored output is left as text. */
export type ChildEnding = RunEnding & { effects: Effect[]; outputJson?: string };

/** A batch then takes 32 runs, each of which may bring over a megabyte. */
const FOUND_WEIGHT = 128 * 1024;

/** With a project, the run is found only if it belongs to it. */
export interface RunAddress {
  runId: string;
  projectId?: string;
}

/** Reads runs. Trace, effects and record are not stored: they are derived from the journal, in `views.ts`. */
@Injectable()
export class RunReader implements OnApplicationShutdown {
  private readonly found: Batcher<string, FoundRun | undefined>;
  private readonly store: RunStore;
  private readonly thread: ViewThread;

  constructor(
    private readonly db: Database,
    documents: DocumentsService,
  ) {
    this.found = new Batcher(
      (ids) => findRuns(db, ids),
      () => FOUND_WEIGHT,
    );
    const shared: Omit<RunStore, 'program'> = {
      find: (runIds) => Promise.all(runIds.map((id) => this.found.add(id))),
      relatives: async (id) => (await liveRelativesOf(db, [id])).map(({ runId }) => runId),
    };
    this.store = { ...shared, program: (id) => documents.program(id) };
    this.thread = new ViewThread({
      ...shared,
      document: (id) => documents.get(id),
      page: async (runId, after) => {
        for await (const page of journalPages(db, runId, after)) return page;
        return undefined;
      },
      text: (runId, id) => this.text(runId, id),
    });
  }

  onApplicationShutdown(): Promise<void> {
    return this.thread.close();
  }

  /** What the actor cannot see looks absent. */
  async row(actor: Actor, { runId, projectId }: RunAddress): Promise<RunRow> {
    const run = await this.db.row<RunRow>(
      `SELECT ${RUN_ROW_COLUMNS} FROM runs r WHERE id = $1 AND organization_id = $2 AND ${runVisibleTo(actor)}`,
      [runId, actor.organizationId],
    );
    return requireAt(run, projectId);
  }

  async find(actor: Actor, address: RunAddress): Promise<FoundRun> {
    if (!seesEveryRun(actor)) await this.row(actor, address);
    const run = await this.found.add(address.runId);
    const isOpen = run?.organizationId === actor.organizationId && (run.privateTo ?? actor.personId) === actor.personId;
    const found = requireAt(isOpen ? run : undefined, address.projectId);
    requireKnownFormat(found);
    return found;
  }

  /** For a run that the caller reached through its parent. Undefined if it was deleted. */
  findChild(runId: string): Promise<FoundRun | undefined> {
    return this.found.add(runId);
  }

  /** The organization is the one whose turn it takes, if the view is heavy. */
  async view<Name extends ViewName>(
    organizationId: string,
    name: Name,
    ...args: ViewArguments<Name>
  ): Promise<ViewResult<Name>> {
    const light = await this.viewIfLight(name, ...args);
    return light ? light.view : ((await this.thread.view(organizationId, name, args)) as ViewResult<Name>);
  }

  async inputJsonOf(run: FoundRun): Promise<string> {
    return run.inputJson ?? this.text(run.id, INPUT_ID);
  }

  /** If the run's secrets cannot be known, it hides everything. */
  async maskOf(organizationId: string, runId: string): Promise<Mask> {
    try {
      return new Mask(new Set(await this.view(organizationId, 'secrets', [runId])));
    } catch (error) {
      if (error instanceof Refusal && error.code.startsWith('RUN_')) return new Mask(undefined, true);
      throw error;
    }
  }

  /** For a parent, which never waits for the thread: a heavy child keeps its effects. While the run goes on, its status. */
  async endingOf(runId: string): Promise<ChildEnding | RunStatus> {
    const run = await this.found.add(runId);
    if (!run) throw runNotFound();
    if (!isFinished(run.status)) return run.status;
    const reported = run.format <= RUN_FORMAT ? await this.viewIfLight('reported', run) : undefined;
    return {
      status: run.status as RunEnding['status'],
      outputJson: run.outputJson ?? (await this.text(runId, OUTPUT_ID)),
      error: run.error ?? undefined,
      effects: reported?.view ?? [effectsInChild(runId)],
    };
  }

  /** How a run ended, for whoever started it without being a member. Undefined while it goes on. */
  async outcomeOf(runId: string): Promise<Pick<ChildEnding, 'status' | 'outputJson'> | undefined> {
    const run = await this.found.add(runId);
    if (!run) throw runNotFound();
    if (!isFinished(run.status)) return undefined;
    const status = run.status as RunEnding['status'];
    return { status, outputJson: run.outputJson ?? (await this.text(runId, OUTPUT_ID)) };
  }

  /** The oldest request that holds the run up, its children's included. A hold after a restore comes first. */
  async pendingRequest({ id, status }: RunRow): Promise<PendingRequest | undefined> {
    if (status !== 'waiting') return undefined;
    return this.db.row<PendingRequest>(
      `SELECT id, kind, run_id AS "runId", node_id AS "nodeId", CASE kind WHEN 'ask' THEN subject ELSE '{}' END AS subject,
              ${asEpochMs('created_at')} AS "createdAt", ${asEpochMs('expires_at')} AS "expiresAt"
       FROM run_requests WHERE status = 'pending' AND held_runs @> ARRAY[$1::text]
       ORDER BY kind <> 'restore', created_at LIMIT 1`,
      [id],
    );
  }

  private async viewIfLight<Name extends ViewName>(
    name: Name,
    ...args: ViewArguments<Name>
  ): Promise<{ view: ViewResult<Name> } | undefined> {
    try {
      return { view: await makeView(new RunLoader(this.store), name, args) };
    } catch (error) {
      if (error instanceof TooHeavyHere) return undefined;
      throw error;
    }
  }

  private async text(runId: string, id: string): Promise<string> {
    const text = await readText(this.db, runId, id);
    if (text === undefined) throw runNotFound();
    return text;
  }
}

function requireAt<Found extends RunRow>(run: Found | undefined, projectId: RunAddress['projectId']): Found {
  if (!run || (projectId !== undefined && run.projectId !== projectId)) throw runNotFound();
  return run;
}
