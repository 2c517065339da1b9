import type { TaskStatus } from '../../engine/catalog/built-in/task.js';
import { asEpochMs, type Sql } from '../../infra/database/sql.js';
import { type Page, readCursor, toPage } from '../../infra/paging.js';
import type { TaskSummary } from './tasks.dto.js';

export const TASK_SUMMARY_COLUMNS = `
  t.id, t.project_id AS "projectId", t.number, t.parent_id AS "parentId", t.title, t.status, t.priority,
  (SELECT json_build_object('type', 'user', 'id', id, 'name', name) FROM people WHERE id = t.assignee_id) AS assignee,
  to_char(t.due_date, 'YYYY-MM-DD') AS "dueDate", ${asEpochMs('t.created_at')} AS "createdAt",
  ${asEpochMs('t.updated_at')} AS "updatedAt"`;

export interface TaskFilter {
  status?: TaskStatus[];
  assigneeId?: string;
  parentId?: string;
  createdSince?: Date;
  createdBefore?: Date;
  order?: 'newest' | 'oldest';
  cursor?: string;
  limit: number;
}

export function taskPath(organizationId: string, { id, projectId }: Pick<TaskSummary, 'id' | 'projectId'>): string {
  return `/dashboard/${organizationId}/projects/${projectId}/tasks?task=${id}`;
}

/** The caller has checked access to the project. */
export async function listTasks(sql: Sql, projectId: string, filter: TaskFilter): Promise<Page<TaskSummary>> {
  const { status, assigneeId, parentId, createdSince, createdBefore, order = 'newest', cursor, limit } = filter;
  const list = `tasks/${projectId}/${order}`;
  const position = readCursor(list, cursor);
  const lastNumber = position === undefined ? undefined : Number(position) | 0;
  const [beyond, direction] = order === 'newest' ? ['<', 'DESC'] : ['>', 'ASC'];
  const rows = await sql.rows<TaskSummary>(
    `SELECT ${TASK_SUMMARY_COLUMNS} FROM tasks t
     WHERE project_id = $1 AND ($3::int IS NULL OR number ${beyond} $3) AND ($4::text[] IS NULL OR status = ANY($4))
       AND ($5::text IS NULL OR assignee_id = $5) AND ($6::text IS NULL OR parent_id = $6)
       AND ($7::timestamptz IS NULL OR created_at >= $7) AND ($8::timestamptz IS NULL OR created_at < $8)
     ORDER BY number ${direction} LIMIT $2`,
    [
      projectId,
      limit + 1,
      ...[lastNumber, status, assigneeId, parentId, createdSince, createdBefore].map((given) => given ?? null),
    ],
  );
  return toPage(list, rows, limit, ({ number }) => String(number));
}
