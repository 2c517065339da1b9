import { Autocomplete, FileInput, NativeSelect, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { isHttpKind } from '../../../../../src/credentials/credential-kinds';
import { api, dataOf, http } from '../../../api/client';
import { fieldRefusal } from '../../../api/refusal';
import { type ApiForm, Form, useApiForm } from '../../../ui/form';
import { count } from '../../../ui/format';
import { toast } from '../../../ui/use-action';
import { MovingNotice } from '../pins/moving-notice';
import { APIS_PATH, type ImportedApi, type WellKnownApi } from './api-types';

type SourceValues = { documentUrl: string; document: File | null };
type Fields = Pick<ApiForm<Record<string, unknown>>, 'getInputProps'>;

const NO_SOURCE: SourceValues = { documentUrl: '', document: null };

async function sourceOf({ documentUrl, document }: SourceValues): Promise<{ documentUrl?: string; document?: string }> {
  if (!document) return { documentUrl: documentUrl.trim() || undefined };
  try {
    return { document: new TextDecoder('utf-8', { fatal: true }).decode(await document.arrayBuffer()) };
  } catch {
    throw fieldRefusal('document', 'It is not text in UTF-8.');
  }
}

function SourceFields({
  form,
  usualUrl,
  hasFile,
}: {
  form: Fields;
  usualUrl?: string | null;
  hasFile: boolean;
}): ReactNode {
  return (
    <>
      <TextInput
        label="Address of its OpenAPI document"
        description={usualUrl && 'Empty uses the address shown.'}
        placeholder={usualUrl ?? 'https://api.example.com/openapi.json'}
        disabled={hasFile}
        {...form.getInputProps('documentUrl')}
      />
      <FileInput
        label="Or the document as a file"
        description="Swagger 2 or OpenAPI 3, as JSON or YAML, up to 32 MB."
        placeholder="Choose a file"
        accept=".json,.yaml,.yml"
        clearable
        clearButtonProps={{ 'aria-label': 'Remove the file' }}
        {...form.getInputProps('document')}
      />
    </>
  );
}

function CallFields({ form, known }: { form: Fields; known?: WellKnownApi }): ReactNode {
  const query = api.useQuery('get', '/api/v1/credentials');
  const chosen = form.getInputProps('credential');
  const stored = (query.data?.credentials ?? []).filter(({ kind }) => isHttpKind(kind)).map(({ name }) => name);
  const names = new Set([...stored, ...(chosen.value ? [chosen.value as string] : [])]);
  return (
    <>
      <TextInput
        label="Base URL"
        description="Empty uses the servers that the document names."
        {...form.getInputProps('baseUrl')}
      />
      <NativeSelect
        label="Credential"
        description={known && `It takes one of the kind ${known.credentialKind}, for ${known.baseUrl}.`}
        data={[{ value: '', label: 'None: calls go unsigned' }, ...names]}
        {...chosen}
        error={(chosen.error as ReactNode) ?? (query.isError && 'The credentials could not be loaded.')}
      />
    </>
  );
}

export function AddForm({ wellKnown, close }: { wellKnown: WellKnownApi[]; close: () => void }): ReactNode {
  const navigate = useNavigate();
  const form = useApiForm({
    initialValues: { name: '', ...NO_SOURCE, baseUrl: '', credential: '' },
    submit: async ({ name, baseUrl, credential, ...source }) => {
      const settings = { name: name.trim(), baseUrl: baseUrl.trim() || undefined, credential: credential || undefined };
      return dataOf(http.POST('/api/v1/apis', { body: { ...settings, ...(await sourceOf(source)) } }));
    },
    onDone: ({ name }) => void navigate(`${APIS_PATH}/${name}`),
    fieldOf: { API_EXISTS: 'name' },
  });
  const known = wellKnown.find(({ name }) => name === form.values.name.trim());
  return (
    <Form form={form} submitLabel="Import the API" onCancel={close}>
      <Autocomplete
        label="Name"
        description="Its operations become api.<name>.<operation>. The names that are offered need no document."
        data={wellKnown.map(({ name }) => name)}
        required
        {...form.getInputProps('name')}
      />
      <SourceFields form={form} usualUrl={known?.documentUrl} hasFile={Boolean(form.values.document)} />
      <CallFields form={form} known={known} />
    </Form>
  );
}

export function VersionForm({ saved, close }: { saved: ImportedApi; close: () => void }): ReactNode {
  const params = { path: { name: saved.name } };
  const form = useApiForm({
    initialValues: NO_SOURCE,
    submit: async (source) => dataOf(http.POST('/api/v1/apis/{name}/import', { params, body: await sourceOf(source) })),
    onDone: ({ held }) => {
      close();
      toast(
        held.length > 0
          ? `Imported, with ${count(held.length, 'operation')} to review.`
          : 'Imported. Nothing needs a review.',
      );
    },
  });
  return (
    <Form form={form} submitLabel="Import it" onCancel={close}>
      <SourceFields form={form} usualUrl={saved.documentUrl} hasFile={Boolean(form.values.document)} />
      {!saved.baseUrl && <MovingNotice title="If the new version names another server" usedBy={saved.usedBy} />}
    </Form>
  );
}

export function EditForm({ saved, close }: { saved: ImportedApi; close: () => void }): ReactNode {
  const form = useApiForm({
    initialValues: { baseUrl: saved.baseUrl ?? '', credential: saved.credential ?? '' },
    submit: ({ baseUrl, credential }) =>
      http.PATCH('/api/v1/apis/{name}', {
        params: { path: { name: saved.name } },
        body: { baseUrl: baseUrl.trim() || null, credential: credential || null },
      }),
    onDone: close,
  });
  return (
    <Form form={form} submitLabel="Save the API" onCancel={close}>
      <CallFields form={form} />
      {form.isDirty('baseUrl') && <MovingNotice title="Saving points it at another address" usedBy={saved.usedBy} />}
    </Form>
  );
}
