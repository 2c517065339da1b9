import { NativeSelect, SimpleGrid, Textarea, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { dataOf, http } from '../../../api/client';
import { type ApiForm, Form, useApiForm } from '../../../ui/form';
import { labelled } from '../../../ui/options';
import { SecretInput } from '../../../ui/secret-input';
import { changesOf, type Values, valuesOf } from './server-values';
import { AUTH_TYPES, GRANTS, type Server, SERVERS_PATH, TRANSPORTS } from './status';

const OAUTH_FIELDS = ['clientId', 'clientSecret', 'scopes', 'tokenUrl', 'authorizationUrl'];

interface Props {
  form: ApiForm<Values>;
  saved?: Server;
}

function OAuthFields({ form, saved }: Props): ReactNode {
  const byPerson = form.values.grantType === 'authorization_code';
  const discovered = "From the server's metadata";
  return (
    <SimpleGrid cols={{ base: 1, xs: 2 }}>
      <NativeSelect label="Grant" data={labelled(GRANTS)} {...form.getInputProps('grantType')} />
      <TextInput label="Scopes" placeholder={discovered} {...form.getInputProps('scopes')} />
      <TextInput
        label="Client ID"
        autoComplete="off"
        placeholder={byPerson ? 'Registered for you' : undefined}
        required={!byPerson}
        {...form.getInputProps('clientId')}
      />
      <SecretInput label="Client secret" placeholder={saved && 'Unchanged'} {...form.getInputProps('clientSecret')} />
      <TextInput label="Token URL" placeholder={discovered} {...form.getInputProps('tokenUrl')} />
      {byPerson && (
        <TextInput label="Authorization URL" placeholder={discovered} {...form.getInputProps('authorizationUrl')} />
      )}
    </SimpleGrid>
  );
}

function RemoteFields({ form, saved }: Props): ReactNode {
  const { authType } = form.values;
  return (
    <>
      <TextInput
        label="URL"
        description={saved && 'Another origin drops the stored secrets.'}
        placeholder="https://mcp.example.com/mcp"
        required
        {...form.getInputProps('url')}
      />
      <NativeSelect label="Authentication" data={labelled(AUTH_TYPES)} {...form.getInputProps('authType')} />
      {authType === 'api_key' && (
        <>
          {saved && <SecretInput label="New API key" placeholder="Unchanged" {...form.getInputProps('apiKey')} />}
          <TextInput
            label="Header"
            description="Empty sends the key as a Bearer token."
            {...form.getInputProps('apiKeyHeader')}
          />
        </>
      )}
      {authType === 'oauth2' && <OAuthFields form={form} saved={saved} />}
    </>
  );
}

function ProcessFields({ form, saved }: Props): ReactNode {
  const stored = saved?.envNames.length ? ` Empty keeps ${saved.envNames.join(', ')}.` : '';
  return (
    <>
      <TextInput
        label="Command"
        description="With its arguments, it must be an entry of the server's TALE_MCP_STDIO_COMMANDS."
        required
        {...form.getInputProps('command')}
      />
      <Textarea
        label="Arguments"
        description="One a line."
        autosize
        minRows={2}
        spellCheck={false}
        {...form.getInputProps('args')}
      />
      <Textarea
        label="Environment"
        description={`NAME=value, one a line. Stored encrypted.${stored}`}
        autosize
        minRows={2}
        spellCheck={false}
        {...form.getInputProps('env')}
      />
    </>
  );
}

export function ServerForm({ saved, close }: { saved?: Server; close: () => void }): ReactNode {
  const navigate = useNavigate();
  const form = useApiForm({
    initialValues: valuesOf(saved),
    submit: async (values) => {
      const name = values.name.trim();
      const body = changesOf(values, saved);
      return dataOf(
        saved
          ? http.PATCH('/api/v1/mcp-servers/{name}', { params: { path: { name } }, body })
          : http.POST('/api/v1/mcp-servers', { body: { ...body, name } }),
      );
    },
    onDone: ({ name }) => (saved ? close() : void navigate(`${SERVERS_PATH}/${name}`)),
    fieldOf: Object.fromEntries(OAUTH_FIELDS.map((field) => [`oauth2Config.${field}`, field])),
  });
  const Fields = form.values.transportType === 'stdio' ? ProcessFields : RemoteFields;
  return (
    <Form form={form} submitLabel="Save the server" onCancel={close}>
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <TextInput
          label="Name"
          placeholder="example-tools"
          required={!saved}
          readOnly={Boolean(saved)}
          variant={saved && 'filled'}
          data-autofocus={!saved || undefined}
          {...form.getInputProps('name')}
        />
        <TextInput label="Display name" placeholder="Example Tools" {...form.getInputProps('displayName')} />
      </SimpleGrid>
      <TextInput label="Description" {...form.getInputProps('description')} />
      <NativeSelect label="Transport" data={labelled(TRANSPORTS)} {...form.getInputProps('transportType')} />
      <Fields form={form} saved={saved} />
    </Form>
  );
}
