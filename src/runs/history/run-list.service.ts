import { Injectable } from '@nestjs/common';
import type { Actor } from '../../auth/actor.js';
import { automationNotFound, findAutomation } from '../../automations/automation-lookup.js';
import { merged } from '../../common/merged.js';
import { Database } from '../../infra/database/database.js';
import { type Page, readCursor, toPage } from '../../infra/paging.js';
import { readableProjectsIfNotAll, requireReadableProject } from '../../projects/project-access.js';
import { MAX_RUNS_AT_ONCE } from '../bulk/bulk.js';
import { labelHashes } from '../labels/labels.js';
import { runVisibleTo } from '../run-access.js';
import type { RunStatus } from '../run.js';
import type { RunSummary } from '../schemas.js';
import { type Cause, groupByCause } from './failure-causes.js';
import { idRangeOf } from './id-range.js';
import type { RunFilter } from './run-filter.js';
import { LIVE_REPLAYS, RUN_ROW_COLUMNS, type RunRow, toSummary } from './run-row.js';

const AFTER_EVERY_ID = '~';

const CHILD_COUNT = '(SELECT count(*) FROM runs WHERE parent_id = r.id) AS "childCount"';
const FAILED: readonly RunStatus[] = ['failed', 'quarantined'];

/** In a form that the planner takes to be nearly always true, as it is within the range of ids. */
const started = (comparison: '>=' | '<', epochMs: string): string =>
  `nullif(r.started_at ${comparison} to_timestamp(${epochMs}::float8 / 1000), false) IS NOT NULL`;

type ListedRow = RunRow & { childCount?: number };

@Injectable()
export class RunListService {
  constructor(private readonly db: Database) {}

  /** Newest first. */
  async list(actor: Actor, filter: RunFilter, limit: number): Promise<Page<RunSummary>> {
    const { items, nextCursor } = await this.page(actor, filter, limit);
    return {
      items: items.map((run) => merged(toSummary(run), { childCount: run.childCount || undefined })),
      nextCursor,
    };
  }

  /** A page covers as many failed runs as one request can replay. */
  async causes(actor: Actor, filter: RunFilter): Promise<{ causes: Cause[]; nextCursor: string | null }> {
    const statuses = FAILED.filter((status) => filter.statuses?.includes(status) ?? true);
    if (statuses.length === 0) return { causes: [], nextCursor: null };
    const { items, nextCursor } = await this.page(actor, { ...filter, statuses }, MAX_RUNS_AT_ONCE);
    return { causes: groupByCause(items), nextCursor };
  }

  private async page(actor: Actor, filter: RunFilter, limit: number): Promise<Page<ListedRow>> {
    const { name, projectId, cursor } = filter;
    if (projectId) await requireReadableProject(this.db, actor, projectId);
    const rows = await this.select(actor, filter, limit, readCursor('runs', cursor));
    if (rows.length === 0 && name !== undefined && !(await this.isKnown(actor, name))) throw automationNotFound();
    return toPage('runs', rows, limit, ({ id }) => id);
  }

  /** A deleted automation is still known by its runs. */
  private async isKnown(actor: Actor, name: string): Promise<boolean> {
    return Boolean(await findAutomation(this.db, actor, name)) || (await this.select(actor, { name }, 0)).length > 0;
  }

  /** The stretch of runs in which each label was used. Asked first, since the planner misjudges bounds that it cannot see. */
  private async spansOf(hashes: string[]): Promise<{ hash: string; first: string | null; last: string | null }[]> {
    if (hashes.length === 0) return [];
    return this.db.rows(
      `SELECT * FROM unnest($1::text[]) hash,
         LATERAL (SELECT min(run_id) AS first, max(run_id) AS last FROM run_labels WHERE label = hash) span`,
      [hashes],
    );
  }

  private async select(actor: Actor, filter: RunFilter, limit: number, cursor = AFTER_EVERY_ID): Promise<ListedRow[]> {
    const { name, projectId, mode, statuses, label = {}, since, until, rootOnly, parentRunId, replayed } = filter;
    const { start, end = cursor } = await idRangeOf(this.db, filter);
    const before = end < cursor ? end : cursor;
    const values: unknown[] = [actor.organizationId, limit + 1, before];
    const bind = (value: unknown): string => `$${values.push(value)}`;
    // The narrowest filter is asked for as a range, and sorted by, so that its index is read. Otherwise the planner
    // may walk through all runs by id, in the hope of early matches. With a label, only the planner knows which is narrowest.
    const narrowest = name !== undefined ? 'r.name' : projectId ? 'r.project_id' : undefined;
    const lead = parentRunId || Object.keys(label).length > 0 ? undefined : narrowest;
    const equal = { 'r.name': name, 'r.project_id': projectId, 'r.mode': mode, 'r.parent_id': parentRunId };
    const conditions = Object.entries(equal).flatMap(([column, given]) => {
      if (given === undefined) return [];
      const value = bind(given);
      if (column !== lead) return `${column} = ${value}`;
      return `(${lead}, r.id) >= (${value}, ${bind(start ?? '')}) AND (${lead}, r.id) < (${value}, $3)`;
    });
    // The index of projects holds only such runs, and the planner does not conclude that from the range.
    if (projectId) conditions.push('r.project_id IS NOT NULL');
    if (since !== undefined) conditions.push(`r.id >= ${bind(start)}`, started('>=', bind(since)));
    if (until !== undefined) conditions.push(started('<', bind(until)));
    if (rootOnly) conditions.push('r.parent_id IS NULL');
    if (replayed !== undefined) conditions.push(`${replayed ? '' : 'NOT'} EXISTS (SELECT FROM ${LIVE_REPLAYS})`);
    for (const { hash, first, last } of await this.spansOf(labelHashes(actor.organizationId, label))) {
      if (first === null) return [];
      conditions.push(
        // The planner does not carry a range across a join.
        `r.id IN (SELECT run_id FROM run_labels WHERE label = ${bind(hash)} AND run_id >= ${bind(start ?? '')} AND run_id < $3)`,
        `r.id BETWEEN ${bind(first)} AND ${bind(last)}`,
      );
    }
    const where = ['r.organization_id = $1', 'r.id < $3', runVisibleTo(actor), ...conditions].join(' AND ');
    const newest = (part: string): string =>
      `(SELECT r.* FROM runs r WHERE ${where} AND ${part} ORDER BY ${lead ? `${lead} DESC,` : ''} r.id DESC LIMIT $2)`;
    // Naming the readable projects lets an index pass over the runs of all others, however many they are.
    const readable = lead ? undefined : await readableProjectsIfNotAll(this.db, actor);
    const homes = readable ? ['r.project_id IS NULL', `r.project_id = ANY(${bind(readable)})`] : ['true'];
    // One scan for each status, since an index gives the order only within one.
    const states = statuses ? [...new Set(statuses)].map((status) => `r.status = ${bind(status)}`) : ['true'];
    const scans = states.flatMap((state) => homes.map((home) => newest(`${state} AND ${home}`)));
    const columns = rootOnly || parentRunId ? `${RUN_ROW_COLUMNS}, ${CHILD_COUNT}` : RUN_ROW_COLUMNS;
    return this.db.rows<ListedRow>(
      `SELECT ${columns} FROM (${scans.join(' UNION ALL ')}) r ORDER BY r.id DESC LIMIT $2`,
      values,
    );
  }
}
