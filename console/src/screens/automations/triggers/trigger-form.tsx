import { Alert, Autocomplete, Checkbox, NativeSelect, Textarea, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { api, dataOf, http } from '../../../api/client';
import { type ApiForm, Form, useApiForm } from '../../../ui/form';
import { JsonField } from '../../../ui/json-field';
import { labelled } from '../../../ui/options';
import { toast, warn } from '../../../ui/use-action';
import { useShowAddress } from '../after-deploy';
import { pathOf } from '../version';
import { bodyOf, RHYTHMS, type TriggerValues, valuesOf } from './trigger-values';
import { EVENTS, SCHEMES, type TriggerView } from './trigger-words';

type Fields = { form: ApiForm<TriggerValues> };

const KINDS = {
  schedule: 'On a schedule',
  webhook: 'When a webhook is called',
  form: 'When someone sends a form',
  event: 'When something happens here',
};

const FIELD_OF = { 'verify.credential': 'credential', 'verify.header': 'header' };

function ScheduleFields({ form }: Fields): ReactNode {
  const { rhythm } = form.values;
  return (
    <>
      <NativeSelect label="Repeats" data={labelled(RHYTHMS)} {...form.getInputProps('rhythm')} />
      {rhythm === 'cron' && (
        <TextInput
          label="Cron line"
          description="Minute, hour, day of the month, month and weekday, as in 30 9 * * 1-5."
          required
          {...form.getInputProps('cron')}
        />
      )}
      {rhythm === 'repeat' && <JsonField label="Repeat rule" required {...form.getInputProps('repeat')} />}
      {!['hourly', 'cron', 'repeat'].includes(rhythm) && (
        <TextInput label="At" type="time" required {...form.getInputProps('time')} />
      )}
      <Autocomplete
        label="Time zone"
        required
        limit={8}
        data={Intl.supportedValuesOf('timeZone')}
        {...form.getInputProps('timezone')}
      />
    </>
  );
}

function WebhookFields({ form }: Fields): ReactNode {
  const { scheme } = form.values;
  const { data } = api.useQuery('get', '/api/v1/credentials');
  const secrets = data?.credentials.filter(({ kind }) => kind === 'signing-secret').map(({ name }) => name);
  return (
    <>
      <NativeSelect
        label="Signature"
        data={labelled({ '': 'None: the address is enough', ...SCHEMES })}
        {...form.getInputProps('scheme')}
      />
      {scheme && (
        <Autocomplete
          label="Signing secret"
          description="The name of a signing secret under Settings, Credentials."
          required
          data={secrets}
          {...form.getInputProps('credential')}
        />
      )}
      {scheme === 'hmac-sha256' && (
        <TextInput label="Header with the signature" required {...form.getInputProps('header')} />
      )}
      <TextInput
        label="Seconds to wait for the run"
        description="The sender then gets the run's output. Leave it empty to answer at once."
        inputMode="decimal"
        {...form.getInputProps('waitSeconds')}
      />
      <TextInput
        label="Where the body has its id"
        description="Such as /id. A delivery that repeats an id starts no second run."
        {...form.getInputProps('deliveryId')}
      />
      <Checkbox
        label="Give the run the method, query and headers"
        {...form.getInputProps('request', { type: 'checkbox' })}
      />
      <Checkbox label="Keep uploads as files" {...form.getInputProps('files', { type: 'checkbox' })} />
    </>
  );
}

interface Props {
  name: string;
  earlier?: TriggerView;
  close: () => void;
}

/** Sets the trigger that stands apart from the document. */
export default function TriggerForm({ name, earlier, close }: Props): ReactNode {
  const showAddress = useShowAddress();
  const form: ApiForm<TriggerValues> = useApiForm({
    initialValues: valuesOf(earlier),
    fieldOf: FIELD_OF,
    submit: (values) =>
      dataOf(
        http.PUT('/api/v1/automations/{name}/triggers', { params: pathOf({ name }), body: bodyOf(values, earlier) }),
      ),
    onDone: ({ url, warnings }) => {
      close();
      toast('The trigger is saved.');
      for (const { message } of warnings) warn(message);
      if (url) showAddress(`the ${form.values.kind}`, url);
    },
  });
  const { kind, event } = form.values;
  return (
    <Form form={form} submitLabel="Save the trigger" onCancel={close}>
      <NativeSelect label="It starts" data={labelled(KINDS)} data-autofocus {...form.getInputProps('kind')} />
      {earlier?.hasToken && kind !== earlier.kind && (
        <Alert color="yellow">The address of the {earlier.kind} will stop working.</Alert>
      )}
      {kind === 'schedule' && <ScheduleFields form={form} />}
      {kind === 'webhook' && <WebhookFields form={form} />}
      {kind === 'form' && (
        <Textarea
          label="What the page says once it is sent"
          description="The form asks for the automation's inputs."
          autosize
          {...form.getInputProps('confirmation')}
        />
      )}
      {kind === 'event' && (
        <NativeSelect
          label="Event"
          data={labelled(event in EVENTS ? EVENTS : { ...EVENTS, [event]: event })}
          {...form.getInputProps('event')}
        />
      )}
      <JsonField
        label="Fixed input"
        description="JSON values that each run gets."
        minRows={2}
        {...form.getInputProps('input')}
      />
    </Form>
  );
}
