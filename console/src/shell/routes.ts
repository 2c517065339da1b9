import { type ComponentType, lazy } from 'react';

/** Each screen is the default export of its file, and loads when it is first opened. */
export const ROUTES: Record<string, ComponentType> = {
  '/': lazy(() => import('../screens/home')),
  '/account': lazy(() => import('../screens/account/account')),
  '/inbox': lazy(() => import('../screens/inbox/inbox')),
  '/inbox/:id': lazy(() => import('../screens/inbox/request')),
  '/automations': lazy(() => import('../screens/automations/automations')),
  '/automations/:name': lazy(() => import('../screens/automations/automation')),
  '/runs': lazy(() => import('../screens/runs/runs')),
  '/runs/:runId': lazy(() => import('../screens/runs/run')),
  '/runs/:runId/compare/:otherRunId': lazy(() => import('../screens/runs/comparison')),
  '/run-metrics': lazy(() => import('../screens/metrics/metrics')),
};
