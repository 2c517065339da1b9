import { Injectable } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { automationNotFound, findAutomation } from '../../automations/automation-lookup.js';
import { Database } from '../../infra/database/database.js';
import { type Page, readCursor, toPage } from '../../infra/paging.js';
import { requireReadableProject } from '../../projects/project-access.js';
import { runVisibleTo } from '../run-access.js';
import type { RunMode, RunStatus } from '../run.js';
import type { RunSummary } from '../schemas.js';
import { RUN_ROW_COLUMNS, type RunRow, toSummary } from './run-row.js';

export interface RunFilter {
  name?: string;
  projectId?: string;
  mode?: RunMode;
  statuses?: readonly RunStatus[];
  cursor?: string;
  limit: number;
}

@Injectable()
export class RunListService {
  constructor(private readonly db: Database) {}

  /** Newest first. */
  async list(actor: Actor, filter: RunFilter): Promise<Page<RunSummary>> {
    const { name, projectId, cursor, limit } = filter;
    if (projectId) await requireReadableProject(this.db, actor, projectId);
    const rows = await this.select(actor, filter, readCursor('runs', cursor));
    if (rows.length === 0 && name !== undefined && !(await this.isKnown(actor, name))) throw automationNotFound();
    return toPage('runs', rows.map(toSummary), limit, ({ id }) => id);
  }

  /** A deleted automation is still known by its runs. */
  private async isKnown(actor: Actor, name: string): Promise<boolean> {
    return (
      Boolean(await findAutomation(this.db, actor, name)) || (await this.select(actor, { name, limit: 0 })).length > 0
    );
  }

  private select(
    actor: Actor,
    { name, projectId, mode, statuses, limit }: RunFilter,
    before?: string,
  ): Promise<RunRow[]> {
    const values: unknown[] = [actor.organizationId, limit + 1];
    const given = { 'name =': name, 'project_id =': projectId, 'mode =': mode, 'id <': before };
    const conditions = Object.entries(given).flatMap(([test, value]) =>
      value === undefined ? [] : `r.${test} $${values.push(value)}`,
    );
    const where = ['r.organization_id = $1', runVisibleTo(actor), ...conditions].join(' AND ');
    const newest = (status: string): string =>
      `(SELECT r.* FROM runs r WHERE ${where} AND ${status} ORDER BY r.id DESC LIMIT $2)`;
    // One scan for each status, since an index gives the order only within one.
    const scans = statuses ? [...new Set(statuses)].map((status) => `r.status = $${values.push(status)}`) : ['true'];
    return this.db.rows<RunRow>(
      `SELECT ${RUN_ROW_COLUMNS} FROM (${scans.map(newest).join(' UNION ALL ')}) r ORDER BY r.id DESC LIMIT $2`,
      values,
    );
  }
}
