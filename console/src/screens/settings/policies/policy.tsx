import { Code, Paper, Stack } from '@mantine/core';
import { Compass } from 'lucide-react';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { api } from '../../../api/client';
import { EmptyState } from '../../../ui/empty-state';
import { PageHeader } from '../../../ui/page-header';
import { QueryState } from '../../../ui/query-state';
import { SettingForm } from '../changes/setting-form';
import { ModerationKey } from './moderation-key';
import { policyTitle } from './names';

export default function PolicyScreen(): ReactNode {
  const { key = '' } = useParams();
  const list = api.useQuery('get', '/api/v1/settings/policies');
  const policy = list.data?.policies.find((each) => each.key === key);
  return (
    <Stack maw={760} gap={0}>
      <PageHeader
        title={policyTitle(key)}
        badges={<Code>{key}</Code>}
        description={policy?.description}
        crumbs={[{ label: 'Policies', to: '/settings/policies' }]}
      />
      <QueryState query={list}>
        {() =>
          policy ? (
            <Stack>
              <Paper withBorder p="lg">
                <SettingForm key={key} kind="governance" id={key} schema={policy.schema} defaults={policy.defaults} />
              </Paper>
              {key === 'moderation_provider' && <ModerationKey />}
            </Stack>
          ) : (
            <EmptyState icon={Compass} title="There is no such policy">
              Choose one from the list of policies.
            </EmptyState>
          )
        }
      </QueryState>
    </Stack>
  );
}
