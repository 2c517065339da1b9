import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { id as idField } from '../infra/fields.js';
import { KindRegistry } from '../settings/kind-registry.js';
import type { SettingContext, SettingKind, StoredSetting } from '../settings/setting-kind.js';
import { readableBy, requireEditableProject } from './project-access.js';
import { Project } from './project.entity.js';
import { findTask, requireChangeableTask, taskNotFound } from './tasks/task-access.js';
import { DESCRIPTION_LENGTH, Task } from './tasks/task.entity.js';

export const longText = z
  .string()
  .max(DESCRIPTION_LENGTH)
  .refine((value) => value.isWellFormed() && !value.includes('\0'), 'Must not hold NUL or half a surrogate pair');

const projectConfig = z.strictObject({ projectId: idField, instructions: longText });
const taskConfig = z.strictObject({ projectId: idField, taskId: idField, description: longText });

type ProjectConfig = z.infer<typeof projectConfig>;

const selectProjects = ({ actor }: SettingContext): string =>
  `SELECT id, json_build_object('projectId', id, 'instructions', instructions) AS config
   FROM projects p WHERE organization_id = $1 AND ${readableBy(actor, 'p.id')}`;

const PROJECT_CODES = {
  PROJECT_NOT_FOUND: 'There is no such project among those that you can read.',
  PROJECT_ARCHIVED: 'The project is archived; restore it first.',
};

const projectInstructions: SettingKind<ProjectConfig> = {
  name: 'project-instructions',
  scope: 'project',
  description: 'The standing instructions of a project. Whoever can edit the project changes them.',
  areas: ['Projects'],
  baseRisk: 'high',
  ids: { form: '<projectId>', pattern: /^[^/]+$/, fields: ['projectId'] },
  config: projectConfig,
  readers: 'member',
  writers: 'editor',
  codes: PROJECT_CODES,
  authorize: ({ sql, actor }, id) => requireEditableProject(sql, actor, id),
  read: async (context, id) => {
    const query = `${selectProjects(context)} AND id = $2`;
    return (await context.sql.row<StoredSetting<ProjectConfig>>(query, [context.actor.organizationId, id]))?.config;
  },
  list: (context, after, limit) =>
    context.sql.rows<StoredSetting<ProjectConfig>>(`${selectProjects(context)} AND id > $2 ORDER BY id LIMIT $3`, [
      context.actor.organizationId,
      after ?? '',
      limit,
    ]),
  write: async (tx, _actor, { id, after }) => {
    await tx.manager.update(Project, { id }, { instructions: after.instructions });
  },
};

const taskInstructions: SettingKind<z.infer<typeof taskConfig>> = {
  name: 'task-instructions',
  scope: 'project',
  description: "The description of a task. The project's editors and the task's assignee change it.",
  areas: ['Projects > Tasks'],
  baseRisk: 'high',
  ids: { form: '<projectId>/<taskId>', pattern: /^[^/]+\/[^/]+$/, fields: ['projectId', 'taskId'] },
  config: taskConfig,
  readers: 'member',
  writers: 'member',
  codes: { ...PROJECT_CODES, TASK_NOT_FOUND: 'The project has no such task, or you cannot read it.' },
  authorize: async ({ sql, actor, writing }, id) => {
    const [projectId, taskId = ''] = id.split('/');
    const task = await requireChangeableTask(sql, actor, taskId, { lock: writing });
    if (task.projectId !== projectId) throw taskNotFound();
  },
  read: async ({ sql, actor }, id) => {
    const [projectId, taskId = ''] = id.split('/');
    const task = await findTask(sql, actor, taskId);
    if (!task || task.projectId !== projectId) return undefined;
    return { projectId, taskId, description: task.description };
  },
  write: async (tx, _actor, { after }) => {
    await tx.manager.update(Task, { id: after.taskId }, { description: after.description, updatedAt: new Date() });
  },
};

@Injectable()
export class InstructionKinds {
  constructor(kinds: KindRegistry) {
    kinds.add(projectInstructions);
    kinds.add(taskInstructions);
  }
}
