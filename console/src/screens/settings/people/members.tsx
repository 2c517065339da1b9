import { Badge, Text } from '@mantine/core';
import { Search } from 'lucide-react';
import type { ReactNode } from 'react';
import { http } from '../../../api/client';
import { type Member, useMembers } from '../../../api/use-people';
import { useViewer } from '../../../shell/session';
import type { Column } from '../../../ui/columns';
import { DataTable } from '../../../ui/data-table';
import { DialogButton } from '../../../ui/dialog-button';
import { EmptyState } from '../../../ui/empty-state';
import { Form, useApiForm } from '../../../ui/form';
import { sentence } from '../../../ui/format';
import { PageHeader } from '../../../ui/page-header';
import { QueryState } from '../../../ui/query-state';
import { actionsColumn, DeleteButton, IN_ROW } from '../../../ui/row-actions';
import { matches, SearchField } from '../../../ui/search-field';
import { Time } from '../../../ui/time';
import { TwoLines } from '../../../ui/two-lines';
import { UrlTabs } from '../../../ui/url-tabs';
import { useUrlState } from '../../../ui/use-url-state';
import { InvitationForm, Invitations } from './invitations';
import { MemberKeys } from './member-keys';
import { RoleField } from './role-field';

const ROUTE = '/api/v1/members/{personId}';

const MEMBER_COLUMNS: Column<Member>[] = [
  { header: 'Person', cell: ({ name, email }) => <TwoLines title={name}>{email}</TwoLines> },
  {
    header: 'Role',
    width: 130,
    cell: ({ role }) => <Badge color={role === 'disabled' ? 'red' : 'gray'}>{sentence(role)}</Badge>,
  },
];

function RoleForm({ member, close }: { member: Member; close: () => void }): ReactNode {
  const form = useApiForm({
    initialValues: { role: member.role },
    submit: (body) => http.PATCH(ROUTE, { params: { path: { personId: member.id } }, body }),
    onDone: close,
  });
  return (
    <Form form={form} submitLabel="Save the role" onCancel={close}>
      <RoleField withDisabled {...form.getInputProps('role')} />
      {form.values.role === 'disabled' && (
        <Text size="sm">Their keys and sessions end here for good, even if they get a role again.</Text>
      )}
    </Form>
  );
}

function MemberTable(): ReactNode {
  const { may } = useViewer();
  const [search] = useUrlState('q');
  const query = useMembers(0);
  const isLastOwner = ({ id, role }: Member): boolean =>
    role === 'owner' && !query.data?.some((other) => other.role === 'owner' && other.id !== id);
  const actions = actionsColumn<Member>(
    310,
    (member) =>
      (member.role !== 'owner' || may('owner')) && (
        <>
          <DialogButton {...IN_ROW} label="Keys" title={`The keys of ${member.name}`} width="xl">
            {() => <MemberKeys member={member} />}
          </DialogButton>
          {!isLastOwner(member) && (
            <>
              <DialogButton {...IN_ROW} label="Change role" title={`The role of ${member.name}`}>
                {(close) => <RoleForm member={member} close={close} />}
              </DialogButton>
              <DeleteButton
                label="Remove"
                name={member.name}
                onConfirm={() => http.DELETE(ROUTE, { params: { path: { personId: member.id } } })}
              >
                They lose access to this organization at once. Their keys and sessions stay ended even if they join
                again.
              </DeleteButton>
            </>
          )}
        </>
      ),
  );
  return (
    <>
      <SearchField label="Search members" mb="md" />
      <QueryState query={query}>
        {(members) => (
          <DataTable
            label="Members"
            rows={members.filter(({ name, email }) => matches(search, name, email))}
            rowKey={({ id }) => id}
            empty={
              <EmptyState icon={Search} title="No member matches">
                Try another name or email.
              </EmptyState>
            }
            columns={[
              ...MEMBER_COLUMNS,
              { header: 'Joined', width: 150, optional: true, cell: ({ joinedAt }) => <Time at={joinedAt} /> },
              ...(may('admin') ? [actions] : []),
            ]}
          />
        )}
      </QueryState>
    </>
  );
}

export default function Members(): ReactNode {
  const isAdmin = useViewer().may('admin');
  const invite = (
    <DialogButton label="Invite someone" title="Invite someone">
      {(close) => <InvitationForm close={close} />}
    </DialogButton>
  );
  const tabs = [
    { id: 'members', label: 'Members', content: <MemberTable /> },
    { id: 'invitations', label: 'Invitations', content: <Invitations /> },
  ];
  return (
    <>
      <PageHeader
        title="Members"
        description="Who is in the organization, and what each may do."
        actions={isAdmin && invite}
      />
      {isAdmin ? <UrlTabs tabs={tabs} /> : <MemberTable />}
    </>
  );
}
