import { Alert, Box, Code, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { PageHeader } from '../../ui/page-header';
import { Section } from '../../ui/section';
import { SettingForm } from './changes/setting-form';
import { useKind } from './changes/settings';

export default function Deployment(): ReactNode {
  const isReadOnly = useKind('deployment').data?.write === false;
  return (
    <Box maw={760}>
      <PageHeader title="Deployment" description="These settings hold for every organization on this server." />
      <Stack>
        {isReadOnly && (
          <Alert color="gray">
            Only the people in <Code>TALE_DEPLOYMENT_EDITORS</Code> change them; by default, the first owner.
          </Alert>
        )}
        <Section
          title="Sandbox"
          description="A process reads this when it starts. An empty field takes the server's default."
        >
          <Box component="fieldset" disabled={isReadOnly} bd={0} p={0} m={0} miw={0}>
            <SettingForm kind="deployment" />
          </Box>
        </Section>
      </Stack>
    </Box>
  );
}
