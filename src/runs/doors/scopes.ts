import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import { requestOf } from '../../auth/guards/access.js';
import type { RunAddress } from '../history/run-reader.js';

/** Every route about runs is served for the organization and for one project. */
export const SCOPES = ['api/v1', 'api/v1/projects/:projectId'];

export const PathProject = createParamDecorator((_, context: ExecutionContext) => requestOf(context).params.projectId);

/** Under a project, only that project's runs are found. */
export const PathRun = createParamDecorator((_, context: ExecutionContext): RunAddress => {
  const { runId = '', projectId } = requestOf(context).params as Record<string, string | undefined>;
  return { runId, projectId };
});
