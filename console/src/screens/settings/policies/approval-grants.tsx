import { Badge, Code, Text } from '@mantine/core';
import { ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { usePersonName } from '../../../api/use-people';
import { DataTable } from '../../../ui/data-table';
import { EmptyState } from '../../../ui/empty-state';
import { QueryState } from '../../../ui/query-state';
import { actionsColumn, IN_ROW } from '../../../ui/row-actions';
import { Time } from '../../../ui/time';
import { TwoLines } from '../../../ui/two-lines';
import { PlanButton } from '../changes/review';
import { type Resource, useResources } from '../changes/settings';

interface Grant {
  type: string;
  grantedBy: string | null;
  grantedAt: number;
}

interface Write {
  automation: string;
  type: string;
  grant?: Grant;
}

function writesOf({ id, config }: Resource): Write[] {
  const { requiredByPolicy, grants } = config as { requiredByPolicy: string[]; grants: Grant[] };
  const types = new Set([...requiredByPolicy, ...grants.map(({ type }) => type)]);
  return [...types].map((type) => ({ automation: id ?? '', type, grant: grants.find((grant) => grant.type === type) }));
}

export function ApprovalGrants(): ReactNode {
  const resources = useResources('automation-approval');
  const nameOf = usePersonName();
  return (
    <>
      <Text size="sm" c="dimmed" mb="md">
        A grant lets one automation make one kind of write without waiting for a person, in its later versions too.
      </Text>
      <QueryState query={resources}>
        {(all) => (
          <DataTable
            label="Writes that need approval"
            rows={all.flatMap(writesOf)}
            rowKey={({ automation, type }) => `${automation} ${type}`}
            empty={
              <EmptyState icon={ShieldCheck} title="No automation waits for approvals">
                Once one has a write that waits, such as http.send, you can lift the approval here.
              </EmptyState>
            }
            columns={[
              { header: 'Automation', cell: ({ automation }) => <TwoLines title={automation} /> },
              { header: 'Write', cell: ({ type }) => <Code>{type}</Code> },
              {
                header: 'Approval',
                width: 130,
                cell: ({ grant }) => <Badge color={grant ? 'yellow' : 'gray'}>{grant ? 'Lifted' : 'Waits'}</Badge>,
              },
              {
                header: 'Granted',
                optional: true,
                cell: ({ grant }) =>
                  grant ? (
                    <>
                      <Time at={grant.grantedAt} />
                      {grant.grantedBy && ` by ${nameOf(grant.grantedBy)}`}
                    </>
                  ) : (
                    '—'
                  ),
              },
              actionsColumn<Write>(110, ({ automation, type, grant }) => (
                <PlanButton
                  {...IN_ROW}
                  label={grant ? 'Revoke' : 'Grant'}
                  title={`${type} in ${automation}`}
                  change={{
                    kind: 'automation-approval',
                    id: automation,
                    op: 'act',
                    act: grant ? 'revoke' : 'grant',
                    args: { types: [type] },
                  }}
                />
              )),
            ]}
          />
        )}
      </QueryState>
    </>
  );
}
