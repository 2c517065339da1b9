import { Checkbox, NativeSelect, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { isHttpKind } from '../../../../../src/credentials/credential-kinds';
import { PRESETS } from '../../../../../src/oauth/presets';
import { http } from '../../../api/client';
import { type ApiForm, Form, useApiForm } from '../../../ui/form';
import { labelled } from '../../../ui/options';
import { SecretInput } from '../../../ui/secret-input';
import { RedirectUri } from '../oauth/consent';
import { OAuthFields } from '../oauth/oauth-fields';
import { OAUTH_FIELD_OF } from '../oauth/oauth-values';
import { changesOf, type Credential, hasBaseUrl, KINDS, type Values, valuesOf } from './credential-values';

const SECRET_FIELDS: Partial<Record<Credential['kind'], { label: string; description?: string }>> = {
  basic: { label: 'Password' },
  'secret-url': { label: 'Address', description: 'Such as an incoming webhook. A step calls it with the URL "/".' },
  'google-service-account': { label: 'Key', description: 'Paste the whole JSON key file.' },
  smtp: { label: 'Connection URL', description: 'smtps://user:password@mail.example.com:465' },
  postgres: { label: 'Connection URL', description: 'postgres://user:password@db.example.com:5432/shop' },
  'signing-secret': { label: 'Secret', description: "What a webhook's sender signs its deliveries with." },
};

function KindFields({ form, saved }: { form: ApiForm<Values>; saved?: Credential }): ReactNode {
  const { kind, grantType } = form.values;
  const unchanged = saved?.hasSecret ? 'Unchanged' : undefined;
  if (kind === 'oauth2') {
    return (
      <>
        <OAuthFields
          values={form.values}
          inputProps={form.getInputProps}
          setValues={form.setValues}
          hasSecret={Boolean(unchanged)}
        />
        {grantType === 'authorization_code' && <RedirectUri kind="credential" />}
      </>
    );
  }
  return (
    <>
      {kind === 'api-key' && (
        <TextInput label="Header" placeholder="X-Api-Key" {...form.getInputProps('apiKeyHeader')} />
      )}
      {kind === 'query-key' && (
        <TextInput label="Parameter" placeholder="api_key" {...form.getInputProps('apiKeyParameter')} />
      )}
      {kind === 'basic' && (
        <TextInput
          label="Username"
          autoComplete="off"
          placeholder={unchanged}
          required={!saved}
          {...form.getInputProps('username')}
        />
      )}
      <SecretInput
        label="Secret"
        {...SECRET_FIELDS[kind]}
        placeholder={unchanged}
        required={!saved && kind !== 'basic'}
        {...form.getInputProps('secret')}
      />
      {kind === 'google-service-account' && (
        <>
          <TextInput
            label="Scopes"
            placeholder={PRESETS.google.example.scopes}
            required
            {...form.getInputProps('scopes')}
          />
          <TextInput
            label="Acts as"
            description="A user of your domain, with domain-wide delegation. Another one needs the key again."
            {...form.getInputProps('subject')}
          />
        </>
      )}
    </>
  );
}

export function CredentialForm({ saved, close }: { saved?: Credential; close: () => void }): ReactNode {
  const form = useApiForm({
    initialValues: valuesOf(saved),
    submit: async (values) => {
      const { name, kind } = values;
      const body = changesOf(values, saved);
      return saved
        ? http.PATCH('/api/v1/credentials/{name}', { params: { path: { name } }, body })
        : http.POST('/api/v1/credentials', { body: { ...body, name, kind } });
    },
    onDone: close,
    fieldOf: OAUTH_FIELD_OF,
  });
  const { kind, preset } = form.values;
  const vendor = kind === 'google-service-account' ? 'google' : kind === 'oauth2' && preset;
  const loss =
    kind === 'oauth2'
      ? 'Another origin, client or scope needs a new connection.'
      : 'Another origin needs the secret again.';
  return (
    <Form form={form} submitLabel="Save the credential" onCancel={close}>
      {!saved && (
        <>
          <TextInput
            label="Name"
            description="A step or a trigger names it as its credential."
            required
            data-autofocus
            {...form.getInputProps('name')}
          />
          <NativeSelect label="Kind" data={labelled(KINDS)} {...form.getInputProps('kind')} />
        </>
      )}
      {hasBaseUrl(kind) && (
        <>
          <TextInput
            label="Base URL"
            description={`It signs requests only below this. ${loss}`}
            placeholder={vendor ? PRESETS[vendor].example.baseUrl : 'https://api.example.com/v1'}
            required
            {...form.getInputProps('baseUrl')}
          />
          <TextInput
            label="Other hosts"
            description="More addresses of the same vendor that it signs requests below, with spaces between them."
            placeholder={vendor ? PRESETS[vendor].example.otherBaseUrls : undefined}
            {...form.getInputProps('otherBaseUrls')}
          />
        </>
      )}
      <KindFields form={form} saved={saved} />
      {kind !== 'signing-secret' && (
        <TextInput
          label="Calls a minute"
          description="Calls are spread evenly at this rate, and wait their turn. Empty sets no limit."
          inputMode="numeric"
          {...form.getInputProps('callsPerMinute')}
        />
      )}
      {isHttpKind(kind) && (
        <Checkbox
          label="Use it for steps that name no credential"
          {...form.getInputProps('isDefault', { type: 'checkbox' })}
        />
      )}
    </Form>
  );
}
