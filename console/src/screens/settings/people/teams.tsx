import { Button, Drawer, Group, Select, Stack, Table, Text } from '@mantine/core';
import { UsersRound } from 'lucide-react';
import type { ReactNode } from 'react';
import { http } from '../../../api/client';
import { type Team, useAll, useMembers, useTeams } from '../../../api/use-all';
import { useViewer } from '../../../shell/session';
import { DataTable } from '../../../ui/data-table';
import { ConfirmButton, DialogButton } from '../../../ui/dialog-button';
import { EmptyState } from '../../../ui/empty-state';
import { count } from '../../../ui/format';
import { NameForm } from '../../../ui/name-form';
import { PageHeader } from '../../../ui/page-header';
import { QueryState } from '../../../ui/query-state';
import { actionsColumn, IN_ROW } from '../../../ui/row-actions';
import { TwoLines } from '../../../ui/two-lines';
import { useAction } from '../../../ui/use-action';
import { useUrlState } from '../../../ui/use-url-state';

const MEMBERS = '/api/v1/teams/{teamId}/members';
const MEMBER = '/api/v1/teams/{teamId}/members/{personId}';

function TeamMembers({ teamId }: { teamId: string }): ReactNode {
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

const ACTIONS = actionsColumn<Team>(190, ({ id, name }) => {
  const params = { path: { teamId: id } };
  return (
    <>
      <DialogButton {...IN_ROW} label="Rename" title={`Rename ${name}`}>
        {(close) => (
          <NameForm
            name={name}
            submitLabel="Rename"
            save={(body) => http.PATCH('/api/v1/teams/{teamId}', { params, body })}
            close={close}
          />
        )}
      </DialogButton>
      <ConfirmButton
        {...IN_ROW}
        label="Delete"
        title={`Delete ${name}?`}
        danger
        onConfirm={() => http.DELETE('/api/v1/teams/{teamId}', { params })}
      >
        Its members stay in the organization.
      </ConfirmButton>
    </>
  );
});

export default function Teams(): ReactNode {
  const isAdmin = useViewer().may('admin');
  const teams = useTeams();
  const [openId, open] = useUrlState('team');
  const opened = teams.data?.find(({ id }) => id === openId);
  const create = isAdmin && (
    <DialogButton label="New team" title="New team">
      {(close) => (
        <NameForm submitLabel="Create the team" save={(body) => http.POST('/api/v1/teams', { body })} close={close} />
      )}
    </DialogButton>
  );
  return (
    <>
      <PageHeader
        title="Teams"
        description="A project that has teams is open only to their members and to admins."
        actions={create}
      />
      <QueryState query={teams}>
        {(rows) => (
          <DataTable
            label="Teams"
            rows={rows}
            rowKey={({ id }) => id}
            href={({ id }) => `?team=${id}`}
            empty={
              <EmptyState icon={UsersRound} title="No teams yet">
                {isAdmin ? 'Create one' : 'An admin can create one'} to keep a project to some of the members.
              </EmptyState>
            }
            columns={[
              { header: 'Team', cell: ({ name }) => <TwoLines title={name} /> },
              { header: 'Members', width: 150, cell: ({ memberCount }) => count(memberCount, 'member') },
              ...(isAdmin ? [ACTIONS] : []),
            ]}
          />
        )}
      </QueryState>
      <Drawer opened={Boolean(opened)} onClose={() => open(null)} title={opened?.name}>
        {opened && <TeamMembers teamId={opened.id} />}
      </Drawer>
    </>
  );
}
