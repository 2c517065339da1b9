import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useViewer } from '../../../shell/session';
import { CodeBlock } from '../../../ui/code-block';
import { SettingForm } from '../changes/setting-form';
import type { Config } from '../changes/settings';
import { ObjectFields } from '../schema-form/fields';
import { type Schema, withoutFields } from '../schema-form/schema';
import type { Provider } from './provider';

interface Props {
  provider: Provider;
  /** Of the credential to edit. */
  id?: string;
  close: () => void;
}

function OperatorLines({ config, baseUrl }: { config: Config; baseUrl: string }): ReactNode {
  const { slug } = useViewer().organization;
  const { envName = '', endpointUrl } = config as { envName?: string; endpointUrl?: string | null };
  const { origin } = new URL(endpointUrl && URL.canParse(endpointUrl) ? endpointUrl : baseUrl);
  return (
    <>
      <Text size="sm">Whoever runs the server sets these in its environment, and restarts it:</Text>
      <CodeBlock
        label="the variables"
        text={`${envName}=<the key>\n${envName}_ORIGIN=${origin}\n${envName}_ORGS=${slug}`}
      />
    </>
  );
}

/** A provider's key that stays in the server's environment. */
export function VariableForm({ provider: { config: provider, credentials }, id, close }: Props): ReactNode {
  const defaults = {
    providerSlug: provider.name,
    authMethod: 'env',
    name: credentials.some(({ config }) => config.authMethod === 'env') ? '' : 'environment',
    envName: `TALE_PROVIDER_KEY_${provider.name.toUpperCase().replaceAll('-', '_')}`,
  };
  const settled = [
    'providerSlug',
    'authMethod',
    id ? 'name' : 'status',
    provider.endpointMode !== 'per-credential' && 'endpointUrl',
  ];
  const open = (schema: Schema): Schema => ({ ...withoutFields(schema, settled), required: ['name', 'envName'] });
  return (
    <SettingForm kind="provider-credential" id={id} isNew={!id} defaults={defaults} close={close}>
      {(config, setConfig, schema) => (
        <>
          <ObjectFields schema={open(schema)} path={[]} value={config} onChange={setConfig} />
          <OperatorLines config={config} baseUrl={provider.baseUrl} />
        </>
      )}
    </SettingForm>
  );
}
