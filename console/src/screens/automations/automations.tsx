import { Badge, Button, Group, Text, TextInput } from '@mantine/core';
import { Search, Workflow } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import { api, type Got } from '../../api/client';
import { useProjects } from '../../api/use-projects';
import { DataTable } from '../../ui/data-table';
import { EmptyState } from '../../ui/empty-state';
import { PageHeader } from '../../ui/page-header';
import { QueryState } from '../../ui/query-state';
import { Time } from '../../ui/time';
import { useUrlState } from '../../ui/use-url-state';
import { automationPath } from './names';

type Summary = Got<'/api/v1/automations'>['automations'][number];

function State({ deployedVersion, latestVersion }: Summary): ReactNode {
  return (
    <Group gap={6}>
      {deployedVersion !== null && <Badge color="green">v{deployedVersion} deployed</Badge>}
      {deployedVersion !== latestVersion && <Badge color="gray">v{latestVersion} saved</Badge>}
    </Group>
  );
}

export default function Automations(): ReactNode {
  const query = api.useQuery('get', '/api/v1/automations');
  const { nameOf } = useProjects();
  const [inUrl = '', setInUrl] = useUrlState('q');
  const [search, setSearch] = useState(inUrl);
  const matches = ({ name, description }: Summary): boolean =>
    `${name} ${description ?? ''}`.toLowerCase().includes(search.trim().toLowerCase());
  const connect = (
    <Button component={Link} to="/settings/api">
      Connect a coding agent
    </Button>
  );
  return (
    <>
      <PageHeader
        title="Automations"
        description="Your coding agent writes them. Here you read, run, deploy and roll them back."
      />
      <TextInput
        type="search"
        aria-label="Search automations"
        placeholder="Search"
        leftSection={<Search size={15} />}
        value={search}
        onChange={({ target }) => {
          setSearch(target.value);
          setInUrl(target.value);
        }}
        maw={320}
        mb="md"
      />
      <QueryState query={query}>
        {({ automations }) => (
          <DataTable
            label="Automations"
            rows={automations.filter(matches)}
            rowKey={({ name }) => name}
            href={({ name }) => automationPath(name)}
            empty={
              automations.length > 0 ? (
                <EmptyState icon={Search} title="No automation matches">
                  Try other words.
                </EmptyState>
              ) : (
                <EmptyState icon={Workflow} title="No automations yet" action={connect}>
                  Connect a coding agent and tell it what to automate.
                </EmptyState>
              )
            }
            columns={[
              {
                header: 'Automation',
                cell: ({ name, description }) => (
                  <>
                    <Text inherit truncate>
                      {name}
                    </Text>
                    <Text size="xs" c="dimmed" fw={400} truncate>
                      {description}
                    </Text>
                  </>
                ),
              },
              { header: 'State', width: 210, cell: (row) => <State {...row} /> },
              {
                header: 'Projects',
                width: 180,
                optional: true,
                cell: ({ projectIds }) => (
                  <Text inherit truncate>
                    {projectIds.map(nameOf).join(', ') || '—'}
                  </Text>
                ),
              },
              { header: 'Changed', width: 142, optional: true, cell: ({ updatedAt }) => <Time at={updatedAt} /> },
            ]}
          />
        )}
      </QueryState>
    </>
  );
}
