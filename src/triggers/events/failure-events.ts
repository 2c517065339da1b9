import { Injectable } from '@nestjs/common';
import { hasNoTeams } from '../../auth/project-teams.js';
import { isJsonObject, type Json } from '../../common/json.js';
import { EventOutbox } from '../../events/event-outbox.js';
import { Config } from '../../infra/config/config.js';
import { Prepared } from '../../infra/database/prepared.js';
import type { Transaction } from '../../infra/database/sql.js';
import { RunHooks } from '../../runs/run-hooks.js';
import { hasFailed, type Run, type RunEnding, runUrl } from '../../runs/run.js';

const MESSAGE_LENGTH = 2000;
/** No handler's input is longer: it holds the fixed values, the labels and a message. */
const HANDLER_INPUT_BYTES = 128 * 1024;

const INPUT_IF_OPEN = new Prepared(`
  SELECT CASE WHEN octet_length(input::text) <= ${HANDLER_INPUT_BYTES} THEN input END AS input FROM runs r
  WHERE id = $1 AND (project_id IS NOT NULL OR coalesce((
    SELECT bool_or(${hasNoTeams('ap.project_id')}) FROM automation_projects ap WHERE ap.automation_id = r.automation_id), true))`);

/** Raises `run.failed`, in the transaction that ends the run. */
@Injectable()
export class FailureEvents {
  constructor(
    private readonly outbox: EventOutbox,
    private readonly config: Config,
    hooks: RunHooks,
  ) {
    hooks.onEnd.push({
      isFor: (run, ending) => hasFailed(ending) && run.mode === 'live' && !run.ancestors && !run.privateTo,
      ended: (tx, run, ending) => this.raise(tx, run, ending),
    });
  }

  private async raise(tx: Transaction, run: Run, { status, error }: RunEnding): Promise<void> {
    const { id: runId, organizationId, projectId } = run;
    // A run of the organization is seen by those who see its automation, which may have moved to a project with teams.
    const open = await tx.row<{ input: Json }>(INPUT_IF_OPEN, [runId]);
    if (!open || isOfHandler(open.input)) return;
    const payload = {
      runId,
      automation: run.name,
      nodeId: error?.nodeId ?? null,
      reason: error?.failure?.reason ?? `RUN_${status.toUpperCase()}`,
      message: (error?.message ?? '').slice(0, MESSAGE_LENGTH).toWellFormed(),
      url: runUrl(this.config.publicUrl, run),
      labels: run.labels ?? {},
    };
    await this.outbox.raise(tx, { name: 'run.failed', organizationId, projectId, payload });
  }
}

/** The input tells, whatever has become of the trigger, and also for a replay. */
function isOfHandler(input: Json): boolean {
  return isJsonObject(input) && input.trigger === 'event' && input.event === 'run.failed';
}
