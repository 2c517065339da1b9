import type { ComponentType } from 'react';
import { onDemand } from '../ui/on-demand';

/** Each screen is the default export of its file, and loads when it is first opened. */
export const ROUTES: Record<string, ComponentType> = {
  '/': onDemand(() => import('../screens/home')),
  '/account': onDemand(() => import('../screens/account/account')),
  '/inbox': onDemand(() => import('../screens/inbox/inbox')),
  '/inbox/:id': onDemand(() => import('../screens/inbox/request')),
  '/automations': onDemand(() => import('../screens/automations/automations')),
  '/automations/:name': onDemand(() => import('../screens/automations/automation')),
  '/runs': onDemand(() => import('../screens/runs/runs')),
  '/runs/:runId': onDemand(() => import('../screens/runs/run')),
  '/runs/:runId/compare/:otherRunId': onDemand(() => import('../screens/runs/comparison')),
  '/run-metrics': onDemand(() => import('../screens/metrics/metrics')),
  '/agents': onDemand(() => import('../screens/agents/agents')),
  '/agents/:projectId/:agentId': onDemand(() => import('../screens/agents/agent')),
  '/projects': onDemand(() => import('../screens/projects/projects')),
  '/projects/:projectId': onDemand(() => import('../screens/projects/project')),
  '/dashboard/:organizationId/projects/:projectId/tasks': onDemand(() => import('../screens/projects/task-link')),
  '/knowledge': onDemand(() => import('../screens/knowledge/knowledge')),
  '/audit': onDemand(() => import('../screens/audit/audit')),
  '/settings/api': onDemand(() => import('../screens/settings/api/api')),
  '/settings/mcp-servers': onDemand(() => import('../screens/settings/mcp-servers/servers')),
  '/settings/mcp-servers/:name': onDemand(() => import('../screens/settings/mcp-servers/server')),
  '/settings/providers': onDemand(() => import('../screens/settings/providers/providers')),
  '/settings/credentials': onDemand(() => import('../screens/settings/credentials/credentials')),
  '/settings/members': onDemand(() => import('../screens/settings/people/members')),
  '/settings/teams': onDemand(() => import('../screens/settings/people/teams')),
  '/settings/policies': onDemand(() => import('../screens/settings/policies/policies')),
  '/settings/policies/:key': onDemand(() => import('../screens/settings/policies/policy')),
  '/settings/branding': onDemand(() => import('../screens/settings/branding')),
  '/settings/deployment': onDemand(() => import('../screens/settings/deployment')),
};
