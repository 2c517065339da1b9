import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { PageHeader } from '../../../ui/page-header';
import { AgentSecrets } from './agent-secrets';
import { HttpCredentials } from './http-credentials';

export default function Credentials(): ReactNode {
  return (
    <>
      <PageHeader title="Credentials" description="Secrets are stored encrypted, and nobody can read one back." />
      <Stack>
        <HttpCredentials />
        <AgentSecrets />
      </Stack>
    </>
  );
}
