import './shell/base-styles';
import './shell/global.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { createBrowserRouter, RouterProvider } from 'react-router';
import { queryClient } from './api/query-client';
import { App } from './shell/app';
import { Crashed } from './shell/crash-boundary';
import { Themed } from './shell/theme';

// A build adds each component's styles to it; the development server does not.
if (import.meta.env.DEV) void import('@mantine/core/styles.layer.css');

// Only a data router can hold back a navigation. The screens' routes depend on the session, so they are further in.
const router = createBrowserRouter([
  {
    path: '*',
    Component: App,
    errorElement: (
      <Themed>
        <Crashed />
      </Themed>
    ),
  },
]);

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <RouterProvider router={router} />
    </QueryClientProvider>
  </StrictMode>,
);
