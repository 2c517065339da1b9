import { Button, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { dataOf, http } from '../../../api/client';
import { ConfirmButton, DialogButton } from '../../../ui/dialog-button';
import { Form, useApiForm } from '../../../ui/form';
import { JsonField, readJsonField } from '../../../ui/json-field';
import { onDemand } from '../../../ui/on-demand';
import { ON_CARD } from '../../../ui/row-actions';
import { toast, useAction } from '../../../ui/use-action';
import { useShowAddress } from '../after-deploy';
import { ProjectChoice } from '../project-choice';
import { pathOf } from '../version';
import type { TriggerView } from './trigger-words';

export const TriggerForm = onDemand(() => import('./trigger-form'));

const ROUTE = '/api/v1/automations/{name}/triggers';

interface Props {
  trigger: TriggerView;
  /** Where its automation is installed. */
  projectIds: string[];
}

function FireForm({ trigger, projectIds, close }: Props & { close: () => void }): ReactNode {
  const takesPayload = trigger.kind !== 'schedule';
  const form = useApiForm({
    initialValues: { payload: '{}', projectId: projectIds[0] },
    submit: ({ payload, projectId }) => {
      const body = {
        key: trigger.key,
        projectId,
        payload: takesPayload ? readJsonField('payload', payload) : undefined,
      };
      return http.POST(`${ROUTE}/fire`, { params: pathOf(trigger), body });
    },
    onDone: () => {
      close();
      toast('A run has started.');
    },
  });
  return (
    <Form form={form} submitLabel="Start the run" onCancel={close}>
      <Text size="sm">This starts a live run of the deployed version, with real writes.</Text>
      {takesPayload && <JsonField label="Payload" data-autofocus {...form.getInputProps('payload')} />}
      {projectIds.length > 1 && <ProjectChoice projectIds={projectIds} {...form.getInputProps('projectId')} />}
    </Form>
  );
}

export function TriggerActions({ trigger, projectIds }: Props): ReactNode {
  const { name, key, kind, enabled, offInDocument, hasToken } = trigger;
  const params = pathOf(trigger);
  const showAddress = useShowAddress();
  const pause = useAction(() => http.PATCH(ROUTE, { params, body: { key, enabled: !enabled } }));
  const replaceAddress = async (): Promise<void> => {
    const { url } = await dataOf(http.PATCH(ROUTE, { params, body: { key, rotateToken: true } }));
    if (url) showAddress(key ?? `the ${kind}`, url);
  };
  return (
    <Group gap="xs">
      {!offInDocument && (
        <Button {...ON_CARD} loading={pause.pending} onClick={() => pause.run()}>
          {enabled ? 'Pause' : 'Resume'}
        </Button>
      )}
      {kind !== 'form' && (
        <DialogButton {...ON_CARD} label="Fire now" title={`Start ${name} now?`}>
          {(close) => <FireForm trigger={trigger} projectIds={projectIds} close={close} />}
        </DialogButton>
      )}
      {hasToken && (
        <ConfirmButton
          {...ON_CARD}
          label="Replace the address"
          confirmLabel="Replace it"
          title="Replace the address?"
          danger
          onConfirm={replaceAddress}
        >
          The present address stops working at once. Whoever uses it needs the new one.
        </ConfirmButton>
      )}
      {!key && (
        <>
          <DialogButton {...ON_CARD} label="Edit" title="Edit the trigger" width="lg">
            {(close) => <TriggerForm name={name} earlier={trigger} close={close} />}
          </DialogButton>
          <ConfirmButton
            {...ON_CARD}
            label="Delete"
            title="Delete the trigger?"
            danger
            onConfirm={() => http.DELETE(ROUTE, { params })}
          >
            It starts no more runs{hasToken && ', and its address stops working'}. Runs under way go on.
          </ConfirmButton>
        </>
      )}
    </Group>
  );
}
