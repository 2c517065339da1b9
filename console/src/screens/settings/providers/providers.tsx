import { Alert, Badge, Box, Button, Group, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { api, http } from '../../../api/client';
import { DialogButton } from '../../../ui/dialog-button';
import { count } from '../../../ui/format';
import { PageHeader } from '../../../ui/page-header';
import { QueryState } from '../../../ui/query-state';
import { ON_CARD } from '../../../ui/row-actions';
import { Section } from '../../../ui/section';
import { useAction } from '../../../ui/use-action';
import { PlanButton } from '../changes/review';
import { SettingForm } from '../changes/setting-form';
import { useKind } from '../changes/settings';
import { ObjectFields } from '../schema-form/fields';
import { withoutFields } from '../schema-form/schema';
import { KeyForm } from './key-form';
import type { Provider } from './provider';
import { ProviderKeys } from './provider-keys';
import { ProviderTest } from './provider-test';
import { VariableForm } from './variable-form';

const REFUSED = 'The provider refused the default key at its last use. Enter another, or test it again.';

function Actions({ provider }: { provider: Provider }): ReactNode {
  const { name, displayName, auth } = provider.config;
  const isEditable = useKind('provider').data?.write && !provider.shipped;
  const refresh = useAction(() =>
    http.POST('/api/v1/providers/{provider}/refresh', { params: { path: { provider: name } } }),
  );
  const takes = (wanted: string): boolean => auth.some(({ method }) => method === wanted);

  return (
    <>
      {takes('api-key') && (
        <DialogButton {...ON_CARD} label="Add a key" title={`A key for ${displayName}`}>
          {(close) => <KeyForm provider={provider} close={close} />}
        </DialogButton>
      )}
      {takes('env') && (
        <DialogButton
          {...ON_CARD}
          label="Use a variable"
          title={`A variable that holds the key for ${displayName}`}
          width="lg"
        >
          {(close) => <VariableForm provider={provider} close={close} />}
        </DialogButton>
      )}
      {!provider.problem && (
        <DialogButton {...ON_CARD} label="Test" title={`Test ${displayName}`}>
          {(close) => <ProviderTest provider={provider} close={close} />}
        </DialogButton>
      )}
      {!provider.problem && (
        <Button {...ON_CARD} loading={refresh.pending} onClick={() => refresh.run()}>
          Refresh models
        </Button>
      )}
      {isEditable && (
        <>
          <DialogButton {...ON_CARD} label="Edit" title={displayName} width="lg">
            {(close) => (
              <SettingForm kind="provider" id={name} close={close}>
                {(config, setConfig, schema) => (
                  <ObjectFields
                    schema={withoutFields(schema, ['name'])}
                    path={[]}
                    value={config}
                    onChange={setConfig}
                  />
                )}
              </SettingForm>
            )}
          </DialogButton>
          <PlanButton
            {...ON_CARD}
            label="Delete"
            title={`Delete ${displayName}?`}
            change={{ kind: 'provider', id: name, op: 'delete' }}
          />
        </>
      )}
    </>
  );
}

function ProviderCard({ provider }: { provider: Provider }): ReactNode {
  const { config, problem, catalog, credentials } = provider;
  const lacksKey = config.auth.length > 0 && credentials.length === 0;
  const refusal = credentials.some((key) => key.isRefused && key.config.isDefault) ? REFUSED : null;
  const trouble = lacksKey ? null : (problem ?? catalog.error ?? refusal);
  const description = (
    <Group gap="xs" mt={4}>
      {lacksKey && <Badge color="gray">Needs a key</Badge>}
      {!lacksKey && (
        <Badge color={trouble ? 'red' : 'green'}>
          {trouble ? 'Has a problem' : count(catalog.modelCount, 'model')}
        </Badge>
      )}
      {config.baseUrl}
    </Group>
  );
  return (
    <Section title={config.displayName} description={description} actions={<Actions provider={provider} />}>
      {(trouble || credentials.length > 0) && (
        <Stack gap="sm">
          {trouble && <Alert color="red">{trouble}</Alert>}
          <ProviderKeys provider={provider} />
        </Stack>
      )}
    </Section>
  );
}

export default function Providers(): ReactNode {
  const add = useKind('provider').data?.write && (
    <DialogButton label="Add a provider" title="Add a provider" width="lg">
      {(close) => <SettingForm kind="provider" isNew close={close} />}
    </DialogButton>
  );
  return (
    <Box maw={920}>
      <PageHeader
        title="Providers"
        description="Where llm steps, agents and knowledge get their models. Add a key, or a server of your own."
        actions={add}
      />
      <QueryState query={api.useQuery('get', '/api/v1/providers')}>
        {({ providers }) => (
          <Stack>
            {providers.map((provider) => (
              <ProviderCard key={provider.config.name} provider={provider} />
            ))}
          </Stack>
        )}
      </QueryState>
    </Box>
  );
}
