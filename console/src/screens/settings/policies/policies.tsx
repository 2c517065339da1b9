import { Badge, Group, Paper, SimpleGrid, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { api, type Got } from '../../../api/client';
import { PageHeader } from '../../../ui/page-header';
import { QueryState } from '../../../ui/query-state';
import { UrlTabs } from '../../../ui/url-tabs';
import { type Config, useResources } from '../changes/settings';
import classes from '../settings.module.css';
import { ApprovalGrants } from './approval-grants';
import { GROUP_NAMES, groupOf, policyTitle } from './names';
import { Retention } from './retention';

type Policy = Got<'/api/v1/settings/policies'>['policies'][number];

function PolicyCard({ policy, saved }: { policy: Policy; saved?: Config }): ReactNode {
  const { enabled, enforced } = saved ?? policy.defaults;
  const isOn = enabled ?? enforced;
  return (
    <Paper component={Link} to={`/settings/policies/${policy.key}`} withBorder p="md" className={classes.card}>
      <Group justify="space-between" wrap="nowrap" mb={4}>
        <Text fw={600} size="sm">
          {policyTitle(policy.key)}
        </Text>
        {isOn === undefined ? (
          <Badge color={saved ? 'accent' : 'gray'}>{saved ? 'Customized' : 'Default'}</Badge>
        ) : (
          <Badge color={isOn ? 'green' : 'gray'}>{isOn ? 'On' : 'Off'}</Badge>
        )}
      </Group>
      <Text size="sm" c="dimmed" lineClamp={2}>
        {policy.description}
      </Text>
    </Paper>
  );
}

function PolicyCards(): ReactNode {
  const list = api.useQuery('get', '/api/v1/settings/policies');
  const resources = useResources('governance');
  const group = (name: string, policies: Policy[]): ReactNode =>
    policies.length > 0 && (
      <section key={name}>
        <Title order={2} mb="xs">
          {name}
        </Title>
        <SimpleGrid cols={{ base: 1, md: 2, lg: 3 }} spacing="sm">
          {policies.map((policy) => (
            <PolicyCard
              key={policy.key}
              policy={policy}
              saved={resources.data?.find(({ id }) => id === policy.key)?.config}
            />
          ))}
        </SimpleGrid>
      </section>
    );
  return (
    <QueryState query={resources.data ? list : { ...resources, data: undefined }}>
      {({ policies }) => (
        <Stack gap="lg">
          {GROUP_NAMES.map((name) =>
            group(
              name,
              policies.filter(({ key }) => groupOf(key) === name),
            ),
          )}
        </Stack>
      )}
    </QueryState>
  );
}

export default function Policies(): ReactNode {
  return (
    <>
      <PageHeader
        title="Policies"
        description="The rules of the organization. You see what a change would do before it is saved."
      />
      <UrlTabs
        tabs={[
          { id: 'policies', label: 'Policies', content: <PolicyCards /> },
          { id: 'grants', label: 'Approval grants', content: <ApprovalGrants /> },
          { id: 'retention', label: 'Retention', content: <Retention /> },
        ]}
      />
    </>
  );
}
