import { ArrayMaxSize, IsArray, IsBoolean, IsString } from 'class-validator';
import { z } from 'zod';
import { TASK_STATUSES } from '../engine/catalog/built-in/task.js';
import { epochMs } from '../infra/fields.js';
import { IsFlag, IsText, MayBeAbsent } from '../infra/http/dto-fields.js';
import { PageQuery } from '../infra/http/page-query.js';
import { listingSchema } from '../infra/paging.js';

const NAME_LENGTH = 200;

class ProjectTeamsDto {
  @MayBeAbsent({ type: [String], maxItems: 50, description: 'A project without teams is open to every member.' })
  @IsString({ each: true })
  @ArrayMaxSize(50)
  @IsArray()
  teamIds?: string[];
}

export class CreateProjectDto extends ProjectTeamsDto {
  @IsText(NAME_LENGTH)
  name!: string;
}

export class UpdateProjectDto extends ProjectTeamsDto {
  @MayBeAbsent()
  @IsText(NAME_LENGTH)
  name?: string;

  @MayBeAbsent()
  @IsBoolean()
  archived?: boolean;
}

export class ProjectsQuery extends PageQuery {
  @MayBeAbsent({ description: 'Part of the name, in any letter case.' })
  @IsText(NAME_LENGTH, { mayBeBlank: true })
  query?: string;

  @IsFlag()
  includeArchived?: boolean;
}

export const projectSummarySchema = z.object({
  id: z.string(),
  name: z.string(),
  archived: z.boolean(),
  writable: z.boolean().describe('Whether you can edit it.'),
  automations: z.array(z.string()).describe('The names of the automations installed in it.'),
});

export const projectSchema = projectSummarySchema.extend({
  instructions: z.string().describe('Changed as the setting `project-instructions`.'),
  teams: z.array(z.object({ id: z.string(), name: z.string() })),
  taskCounts: z.partialRecord(z.enum(TASK_STATUSES), z.int()),
  createdAt: epochMs,
});

export const projectPageSchema = listingSchema('projects', projectSummarySchema);

export type ProjectSummary = z.infer<typeof projectSummarySchema>;
export type ProjectView = z.infer<typeof projectSchema>;
export type ProjectPage = z.infer<typeof projectPageSchema>;
