import { type ComponentType, lazy } from 'react';

/** Each screen is the default export of its file, and loads when it is first opened. */
export const ROUTES: Record<string, ComponentType> = {
  '/': lazy(() => import('../screens/home')),
};
