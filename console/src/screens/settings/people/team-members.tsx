import { Button, Group, Select, Stack, Table, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { http } from '../../../api/client';
import { useAll } from '../../../api/use-all';
import { useMembers } from '../../../api/use-people';
import { useViewer } from '../../../shell/session';
import { QueryState } from '../../../ui/query-state';
import { IN_ROW } from '../../../ui/row-actions';
import { TwoLines } from '../../../ui/two-lines';
import { useAction } from '../../../ui/use-action';

const MEMBERS = '/api/v1/teams/{teamId}/members';

const MEMBER = '/api/v1/teams/{teamId}/members/{personId}';

export function TeamMembers({ teamId }: { teamId: string }): ReactNode {
  const isAdmin = useViewer().may('admin');
  const inTeam = useAll(
    [MEMBERS, teamId],
    (cursor) => http.GET(MEMBERS, { params: { path: { teamId }, query: { cursor, limit: 200 } } }),
    (page) => page.members,
  );
  const ids = new Set(inTeam.data?.map(({ id }) => id));
  const others = (useMembers().data ?? [])
    .filter(({ id }) => !ids.has(id))
    .map(({ id, name, email }) => ({ value: id, label: `${name} (${email})` }));
  const add = useAction((personId: string) => http.PUT(MEMBER, { params: { path: { teamId, personId } } }));
  const remove = useAction((personId: string) => http.DELETE(MEMBER, { params: { path: { teamId, personId } } }));
  return (
    <Stack>
      {isAdmin && (
        <Select
          key={ids.size}
          label="Add a member"
          placeholder="Name or email"
          searchable
          limit={50}
          nothingFoundMessage="Nobody else matches"
          data={others}
          value={null}
          onChange={(id) => id && add.run(id)}
        />
      )}
      <QueryState query={inTeam}>
        {(members) =>
          members.length === 0 ? (
            <Text size="sm" c="dimmed">
              Nobody is in this team yet. An admin adds members here.
            </Text>
          ) : (
            <Table aria-label="Members of the team" layout="fixed">
              <Table.Tbody>
                {members.map(({ id, name, email }) => (
                  <Table.Tr key={id}>
                    <Table.Td>
                      <TwoLines title={name}>{email}</TwoLines>
                    </Table.Td>
                    {isAdmin && (
                      <Table.Td w={100}>
                        <Group justify="flex-end">
                          <Button {...IN_ROW} aria-label={`Remove ${name}`} onClick={() => remove.run(id)}>
                            Remove
                          </Button>
                        </Group>
                      </Table.Td>
                    )}
                  </Table.Tr>
                ))}
              </Table.Tbody>
            </Table>
          )
        }
      </QueryState>
    </Stack>
  );
}
