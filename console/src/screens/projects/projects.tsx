import { Badge, Group, Switch, TextInput } from '@mantine/core';
import { FolderKanban } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { dataOf, http } from '../../api/client';
import { usePages } from '../../api/use-pages';
import { useViewer } from '../../shell/session';
import { PagedTable } from '../../ui/data-table';
import { DialogButton } from '../../ui/dialog-button';
import { EmptyState } from '../../ui/empty-state';
import { Form, useApiForm } from '../../ui/form';
import { PageHeader } from '../../ui/page-header';
import { SearchField } from '../../ui/search-field';
import { TwoLines } from '../../ui/two-lines';
import { useUrlState } from '../../ui/use-url-state';
import { TeamsField } from './teams-field';

function ProjectForm({ close }: { close: () => void }): ReactNode {
  const navigate = useNavigate();
  const form = useApiForm({
    initialValues: { name: '', teamIds: [] as string[] },
    submit: (body) => dataOf(http.POST('/api/v1/projects', { body })),
    onDone: ({ id }) => void navigate(`/projects/${id}`),
  });
  return (
    <Form form={form} submitLabel="Create the project" onCancel={close}>
      <TextInput label="Name" required data-autofocus {...form.getInputProps('name')} />
      <TeamsField value={form.values.teamIds} onChange={(ids) => form.setFieldValue('teamIds', ids)} />
    </Form>
  );
}

export default function Projects(): ReactNode {
  const mayCreate = useViewer().may('editor');
  const [search] = useUrlState('q');
  const [withArchived, setWithArchived] = useUrlState('archived');
  const query = { query: search?.trim() || undefined, includeArchived: Boolean(withArchived) };
  const pages = usePages({
    key: ['/api/v1/projects', query],
    load: (cursor) => http.GET('/api/v1/projects', { params: { query: { ...query, cursor } } }),
    rows: (page) => page.projects,
  });
  const create = mayCreate && (
    <DialogButton label="New project" title="New project">
      {(close) => <ProjectForm close={close} />}
    </DialogButton>
  );
  const next = mayCreate
    ? 'Create one to hold tasks, agents and automations.'
    : 'Ask an editor to create one, or an admin to add you to its team.';
  return (
    <>
      <PageHeader
        title="Projects"
        description="A project holds tasks, and the agents and automations that work on them."
        actions={create}
      />
      <Group mb="md">
        <SearchField label="Search projects" />
        <Switch
          label="Show archived"
          checked={Boolean(withArchived)}
          onChange={({ target }) => setWithArchived(target.checked ? 'true' : null)}
        />
      </Group>
      <PagedTable
        label="Projects"
        pages={pages}
        rowKey={({ id }) => id}
        href={({ id }) => `/projects/${id}`}
        empty={
          <EmptyState icon={FolderKanban} title={search ? 'No project matches' : 'No projects yet'}>
            {search ? 'Try other words.' : next}
          </EmptyState>
        }
        columns={[
          { header: 'Project', cell: ({ name }) => <TwoLines title={name} /> },
          {
            header: 'Automations',
            optional: true,
            cell: ({ automations }) => automations.join(', ') || '—',
          },
          {
            header: 'State',
            width: 120,
            cell: ({ archived }) => (
              <Badge color={archived ? 'gray' : 'green'}>{archived ? 'Archived' : 'Active'}</Badge>
            ),
          },
        ]}
      />
    </>
  );
}
