import { Injectable } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { hasScope } from '../../auth/scopes.js';
import { isJsonObject, type Json, type JsonObject } from '../../common/json.js';
import { Refusal } from '../../common/refusal.js';
import { Config } from '../../infra/config/config.js';
import { Database } from '../../infra/database/database.js';
import { checkInput, invalidInput } from '../../infra/input-issues.js';
import type { ElicitationModes } from '../../mcp/protocol/client-capabilities.js';
import type { FollowedRuns, InputRequests, Progress } from '../../mcp/tasks/followed-runs.js';
import { RunReader } from '../history/run-reader.js';
import { toSummary } from '../history/run-row.js';
import { MAX_WAIT_MS, RunViewsService } from '../history/run-views.service.js';
import { answerText, type RequestView } from '../requests/request-schemas.js';
import { requestUrl } from '../requests/request.js';
import { RequestsService } from '../requests/requests.service.js';
import { runVisibleTo } from '../run-access.js';
import { isFinished } from '../run.js';
import { RunsService } from '../runs.service.js';
import { formOf, linkOf, modeOf } from './elicitations.js';

const POLL_MS = { soon: 1000, later: 5000 } as const;
const ACTIONS: readonly Json[] = ['accept', 'decline', 'cancel'];

/** The runs' side of tasks and elicitation. */
@Injectable()
export class RunFollower implements FollowedRuns {
  constructor(
    private readonly db: Database,
    private readonly config: Config,
    private readonly reader: RunReader,
    private readonly views: RunViewsService,
    private readonly requests: RequestsService,
    private readonly runs: RunsService,
  ) {}

  /** A task can be answered and cancelled, so a key or a connection that may do neither to other runs reaches only its own. */
  async isOwn(actor: Actor, runId: string): Promise<boolean> {
    const { organizationId, personId, apiKeyId = null, connectionId = null } = actor;
    // The run of a token has no connection if an earlier release started it.
    const own = await this.db.row(
      `SELECT FROM runs r WHERE id = $1 AND organization_id = $2 AND started_by = $3 AND started_via = 'mcp'
       AND mode = 'live' AND ${runVisibleTo(actor)}
       AND ($4 OR api_key_id IS NOT DISTINCT FROM $5 AND coalesce(connection_id = $6, true))`,
      [runId, organizationId, personId, hasScope(actor, 'tale:automations.deploy'), apiKeyId, connectionId],
    );
    return own !== undefined;
  }

  async progress(actor: Actor, runId: string, modes: ElicitationModes): Promise<Progress> {
    const run = await this.reader.row(actor, { runId });
    const pending = run.status === 'waiting' ? await this.requests.holdingUp(actor, runId) : [];
    const inputRequests = await this.toInputRequests(actor, pending, modes);
    const [oldest] = pending;
    const { detail } = toSummary(run);
    const ending = run.status === 'cancelled' ? 'cancelled' : 'completed';
    const isSoonOver =
      run.status !== 'waiting' || inputRequests || (run.wakeAt ?? Infinity) < Date.now() + POLL_MS.later;
    return {
      status: isFinished(run.status) ? ending : inputRequests ? 'input_required' : 'working',
      statusMessage: oldest ? `It waits for a person, at ${this.urlOf(actor, oldest)}` : detail,
      createdAt: new Date(run.startedAt).toISOString(),
      lastUpdatedAt: new Date(run.finishedAt ?? pending.at(-1)?.createdAt ?? run.startedAt).toISOString(),
      pollIntervalMs: isSoonOver ? POLL_MS.soon : POLL_MS.later,
      inputRequests,
    };
  }

  /** To decline settles nothing: the request stays open in the console, for this person and for others. */
  async respond(actor: Actor, runId: string, responses: JsonObject, modes: ElicitationModes): Promise<void> {
    const refusals: Refusal[] = [];
    for (const request of await this.requests.holdingUp(actor, runId)) {
      const response = responses[request.id];
      const mode = modeOf(request, modes);
      if (!mode || !isJsonObject(response) || !ACTIONS.includes(response.action ?? null)) continue;
      try {
        if (mode === 'form' && response.action === 'accept') await this.answer(actor, runId, request, response.content);
        else await this.db.rows('UPDATE run_requests SET was_shown = true WHERE id = $1', [request.id]);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        // In a conflict, someone else was first or the time is up.
        if (error.kind !== 'conflict') refusals.push(error);
      }
    }
    if (refusals[0]) throw refusals[0];
  }

  wait(actor: Actor, runId: string, opened: string[]): Promise<void> {
    return this.views.waitFor(actor, { runId }, MAX_WAIT_MS, opened);
  }

  async cancel(actor: Actor, runId: string): Promise<void> {
    if (!isFinished((await this.reader.row(actor, { runId })).status)) await this.runs.cancel(actor, { runId });
  }

  private answer(actor: Actor, runId: string, { id }: RequestView, content: Json | undefined): Promise<void> {
    const checked = checkInput(answerText, isJsonObject(content) ? content.answer : undefined);
    if (!checked.issues) return this.requests.answer(actor, { runId }, id, checked.data);
    const path = `inputResponses.${id}.content.answer`;
    throw invalidInput(
      'INVALID_ARGUMENTS',
      checked.issues.map((issue) => ({ ...issue, path })),
    );
  }

  private async toInputRequests(
    actor: Actor,
    pending: RequestView[],
    modes: ElicitationModes,
  ): Promise<InputRequests | undefined> {
    const fitting = pending.filter((request) => modeOf(request, modes));
    if (fitting.length === 0) return undefined;
    const shown = await this.db.rows<{ id: string }>('SELECT id FROM run_requests WHERE id = ANY($1) AND was_shown', [
      fitting.map(({ id }) => id),
    ]);
    const inputRequests: InputRequests = {};
    for (const request of fitting.filter(({ id }) => !shown.some((one) => one.id === id))) {
      const params = modeOf(request, modes) === 'form' ? formOf(request) : linkOf(request, this.urlOf(actor, request));
      inputRequests[request.id] = { method: 'elicitation/create', params };
    }
    return fitting.length > shown.length ? inputRequests : undefined;
  }

  private urlOf({ organizationId }: Actor, { id }: RequestView): string {
    return requestUrl(this.config.publicUrl, { id, organizationId });
  }
}
