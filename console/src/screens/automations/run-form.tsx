import { NativeSelect, Switch } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useNavigate } from 'react-router';
import { dataOf, http } from '../../api/client';
import { Refusal } from '../../api/refusal';
import { useViewer } from '../../shell/session';
import { Form, useApiForm } from '../../ui/form';
import { JsonField, readJsonField } from '../../ui/json-field';
import { QueryState } from '../../ui/query-state';
import { Field } from './input-fields';
import { fieldsOf, firstText, inputOf, textsOf } from './input-texts';
import { ProjectChoice } from './project-choice';
import { useRunnable } from './use-runnable';
import { pathOf, type Version } from './version';

type Values = Record<string, string> & { mode: 'live' | 'mock'; projectId: string; json: string };

function start(shown: Version, { mode, projectId }: Values, input: unknown): Promise<{ runId: string }> {
  const body = { input, mode, version: shown.version };
  const { path } = pathOf(shown);
  return dataOf(
    projectId
      ? http.POST('/api/v1/projects/{projectId}/automations/{name}/runs', {
          params: { path: { ...path, projectId } },
          body,
        })
      : http.POST('/api/v1/automations/{name}/runs', { params: { path }, body }),
  );
}

interface Props {
  shown: Version;
  close: () => void;
}

/** A form made from the automation's input schema. */
export default function RunForm({ shown, close }: Props): ReactNode {
  const isDeveloper = useViewer().may('developer');
  const isDeployed = shown.version === shown.deployedVersion;
  const query = useRunnable(!isDeveloper && isDeployed);
  if (isDeveloper || !isDeployed) return <Fields shown={shown} close={close} mayRunLive={isDeployed} mode="mock" />;
  return (
    <QueryState query={query}>
      {(names) => (
        <Fields
          shown={shown}
          close={close}
          mayRunLive={names.has(shown.name)}
          mode={names.has(shown.name) ? 'live' : 'mock'}
        />
      )}
    </QueryState>
  );
}

function Fields({ shown, close, mayRunLive, mode }: Props & { mayRunLive: boolean; mode: Values['mode'] }): ReactNode {
  const navigate = useNavigate();

  const fields = fieldsOf(shown.automation.inputs);
  const [asJson, setAsJson] = useState(fields.length === 0);
  const form = useApiForm<Values, { runId: string }>({
    initialValues: {
      ...Object.fromEntries(fields.map((field) => [field.key, firstText(field)])),
      mode,
      projectId: shown.projectIds[0] ?? '',
      json: '{}',
    },
    submit: async (values) =>
      start(shown, values, asJson ? readJsonField('json', values.json) : inputOf(fields, values)),
    onDone: ({ runId }) => void navigate(`/runs/${runId}`),
    fieldOf: asJson
      ? { AUTOMATION_INPUT_INVALID: 'json' }
      : Object.fromEntries(fields.map(({ name, key }) => [name, key])),
  });
  // What the other editor cannot take over stays where it was typed, with the reason.
  const switchEditor = (): void => {
    try {
      if (asJson) form.setValues(textsOf(fields, readJsonField('json', form.values.json.trim() || '{}'), 'json'));
      else form.setFieldValue('json', JSON.stringify(inputOf(fields, form.values), null, 2));
      form.clearErrors();
      setAsJson(!asJson);
    } catch (error) {
      for (const { path, message } of Refusal.from(error).issues) form.setFieldError(path, message);
    }
  };
  return (
    <Form
      form={form}
      submitLabel={form.values.mode === 'live' ? 'Start a live run' : 'Start a mock run'}
      onCancel={close}
    >
      {asJson ? (
        <JsonField label="Input" {...form.getInputProps('json')} />
      ) : (
        fields.map((field) => <Field key={field.key} field={field} control={form.getInputProps(field.key)} />)
      )}
      {fields.length > 0 && (
        <Switch label="Type the input as JSON" size="xs" checked={asJson} onChange={switchEditor} />
      )}

      <NativeSelect
        label="Mode"
        description={mayRunLive ? undefined : 'A live run needs the deployed version, and the right to run it.'}
        data={[
          { value: 'mock', label: 'Mock: nothing is sent' },
          { value: 'live', label: 'Live: real calls and writes', disabled: !mayRunLive },
        ]}
        {...form.getInputProps('mode')}
      />
      {shown.projectIds.length > 0 && (
        <ProjectChoice projectIds={shown.projectIds} {...form.getInputProps('projectId')} />
      )}
    </Form>
  );
}
