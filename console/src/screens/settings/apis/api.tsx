import { Code, Paper, Stack } from '@mantine/core';
import { Ban } from 'lucide-react';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { api, http } from '../../../api/client';
import { DataTable } from '../../../ui/data-table';
import { DialogButton } from '../../../ui/dialog-button';
import { EmptyState } from '../../../ui/empty-state';
import { Facts } from '../../../ui/facts';
import { capitalized } from '../../../ui/format';
import { PageHeader } from '../../../ui/page-header';
import { QueryState } from '../../../ui/query-state';
import { SidePanel } from '../../../ui/side-panel';
import { Time } from '../../../ui/time';
import { UrlTabs } from '../../../ui/url-tabs';
import { useUrlState } from '../../../ui/use-url-state';
import { userNames } from '../pins/drift-section';
import { Removal } from '../pins/removal';
import { EditForm, VersionForm } from './api-forms';
import { APIS_PATH, type ImportedApi } from './api-types';
import { Held } from './held';
import { OperationDetails } from './operation-details';
import { Operations } from './operations';

function Rejected({ imported }: { imported: ImportedApi }): ReactNode {
  return (
    <DataTable
      label="Operations that cannot be used"
      rows={imported.rejected}
      rowKey={({ name }) => name}
      href={({ name }) => `?tab=rejected&operation=${name}`}
      empty={
        <EmptyState icon={Ban} title="Every operation can be used">
          One that cannot is listed here with its reason.
        </EmptyState>
      }
      columns={[
        { header: 'Operation', width: 280, cell: ({ name }) => name },
        { header: 'Reason', cell: ({ reason }) => capitalized(reason) },
      ]}
    />
  );
}

function About({ imported }: { imported: ImportedApi }): ReactNode {
  const facts = {
    Connector: <Code>api.{imported.name}</Code>,
    'Calls go to': imported.servers.join(', '),
    Credential: imported.credential ?? 'None: calls go unsigned',
    Document: imported.documentUrl,
    Format: imported.format,
    Version: imported.version,
    Imported: <Time at={imported.importedAt} />,
    'Used by': userNames(imported.usedBy),
  };
  return (
    <Paper withBorder p="lg">
      <Facts facts={facts} />
    </Paper>
  );
}

function Details({ imported }: { imported: ImportedApi }): ReactNode {
  const { name, counts } = imported;
  const [opened, open] = useUrlState('operation');
  return (
    <Stack>
      <Held imported={imported} />
      <UrlTabs
        tabs={[
          {
            id: 'operations',
            label: 'Operations',
            count: counts.usable + counts.held,
            content: <Operations name={name} />,
          },
          {
            id: 'rejected',
            label: 'Cannot be used',
            count: counts.rejected,
            content: <Rejected imported={imported} />,
          },
          { id: 'about', label: 'Connection', content: <About imported={imported} /> },
        ]}
      />
      <SidePanel opened={Boolean(opened)} onClose={() => open(null)} title={opened} size="xl">
        {opened && <OperationDetails key={opened} name={name} operation={opened} onGone={() => open(null)} />}
      </SidePanel>
    </Stack>
  );
}

function Actions({ imported }: { imported: ImportedApi }): ReactNode {
  const { name } = imported;
  return (
    <>
      <DialogButton label="Import a new version" title={`A new version of ${name}`} variant="default" width="lg">
        {(close) => <VersionForm saved={imported} close={close} />}
      </DialogButton>
      <DialogButton label="Edit" title={name} variant="default" width="lg">
        {(close) => <EditForm saved={imported} close={close} />}
      </DialogButton>
      <DialogButton label="Remove" title={`Remove ${name}?`} variant="default">
        {(close) => (
          <Removal
            submitLabel="Remove the API"
            remove={(force) => http.DELETE('/api/v1/apis/{name}', { params: { path: { name }, query: { force } } })}
            listPath={APIS_PATH}
            close={close}
          >
            Agents and automations lose its operations. Its credential stays.
          </Removal>
        )}
      </DialogButton>
    </>
  );
}

export default function ApiScreen(): ReactNode {
  const { name = '' } = useParams();
  const query = api.useQuery('get', '/api/v1/apis/{name}', { params: { path: { name } } });
  return (
    <>
      <PageHeader
        title={name}
        crumbs={[{ label: 'APIs', to: APIS_PATH }]}
        description={query.data && [query.data.title, query.data.servers[0]].filter(Boolean).join(' · ')}
        actions={query.data && <Actions imported={query.data} />}
      />
      <QueryState query={query}>{(imported) => <Details imported={imported} />}</QueryState>
    </>
  );
}
