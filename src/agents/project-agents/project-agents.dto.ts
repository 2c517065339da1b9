import { applyDecorators } from '@nestjs/common';
import { ArrayMaxSize, IsArray, IsString, Length } from 'class-validator';
import { z } from 'zod';
import { IsText, MayBeAbsent } from '../../infra/http/dto-fields.js';
import { listingSchema } from '../../infra/paging.js';
import { DESCRIPTION_LENGTH } from '../../projects/tasks/task.entity.js';

export const LIST_LENGTH = 25;
export const GRANT_LENGTH = 400;
const NAME_LENGTH = 100;

function IsNames(description: string): PropertyDecorator {
  return applyDecorators(
    MayBeAbsent({ type: [String], maxItems: LIST_LENGTH, description }),
    IsArray(),
    ArrayMaxSize(LIST_LENGTH),
    IsString({ each: true }),
    Length(1, GRANT_LENGTH, { each: true }),
  );
}

class AgentFieldsDto {
  @MayBeAbsent()
  @IsText(DESCRIPTION_LENGTH, { mayBeBlank: true })
  instructions?: string;

  @MayBeAbsent({ description: "A model's id, or `default` for the caller's default model." })
  @IsText(200)
  model?: string;

  @MayBeAbsent({ nullable: true })
  @IsText(64)
  modelProvider?: string | null;

  @IsNames('Ids from GET /projects/{projectId}/agent-tools. `mcp.<server>` enables a server.')
  tools?: string[];

  @IsNames('Slugs of skills.')
  skills?: string[];

  @IsNames('Names of agent secrets. Only a developer changes them.')
  secrets?: string[];
}

export class CreateAgentDto extends AgentFieldsDto {
  @IsText(NAME_LENGTH)
  name!: string;
}

export class UpdateAgentDto extends AgentFieldsDto {
  @MayBeAbsent()
  @IsText(NAME_LENGTH)
  name?: string;
}

export const agentSchema = z.object({
  id: z.string(),
  projectId: z.string(),
  name: z.string(),
  instructions: z.string(),
  model: z.string(),
  modelProvider: z.string().nullable(),
  tools: z.array(z.string()),
  skills: z.array(z.string()),
  secrets: z.array(z.string()).describe('Empty for a caller who is no developer.'),
  managed: z.boolean().describe('The standard agent, which follows the policy standard_agent and has every skill.'),
});

export const agentPageSchema = listingSchema('agents', agentSchema);

export type ProjectAgent = z.infer<typeof agentSchema>;
export type AgentPage = z.infer<typeof agentPageSchema>;
