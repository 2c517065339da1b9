import { Alert, Badge, Group } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { dataOf, http } from '../../api/client';
import { useViewer } from '../../shell/session';
import { DialogButton } from '../../ui/dialog-button';
import { count } from '../../ui/format';
import { Section } from '../../ui/section';
import { Time } from '../../ui/time';
import { Enrolment, Proof, RecoveryCodes } from '../sign-in/enrolment';

function NewRecoveryCodes({ close }: { close: () => void }): ReactNode {
  const [codes, setCodes] = useState<string[]>();
  if (codes) return <RecoveryCodes codes={codes} onDone={close} />;
  return (
    <Proof
      needsCode
      submitLabel="Replace the codes"
      submit={(body) => dataOf(http.POST('/api/auth/second-factor/recovery-codes', { body }))}
      onDone={({ recoveryCodes }) => setCodes(recoveryCodes)}
    />
  );
}

export function SecondFactor(): ReactNode {
  const { enrolled, required, enrolBy, recoveryCodesLeft } = useViewer().session.secondFactor;
  return (
    <Section
      title="Second factor"
      description={
        enrolled
          ? `An authenticator app, with ${count(recoveryCodesLeft ?? 0, 'recovery code')} left.`
          : 'Ask for a code from an authenticator app at each sign-in.'
      }
      actions={<Badge color={enrolled ? 'green' : 'gray'}>{enrolled ? 'On' : 'Off'}</Badge>}
    >
      {enrolBy !== null && (
        <Alert color="yellow" mb="md">
          Your organization requires one by <Time at={enrolBy} exact />.
        </Alert>
      )}
      <Group gap="xs">
        <DialogButton
          label={enrolled ? 'Replace the app' : 'Set up'}
          title="Set up an authenticator app"
          variant={enrolled ? 'default' : 'filled'}
        >
          {(close) => <Enrolment replacing={enrolled} onDone={close} />}
        </DialogButton>
        {enrolled && (
          <DialogButton label="New recovery codes" title="Replace your recovery codes" variant="default">
            {(close) => <NewRecoveryCodes close={close} />}
          </DialogButton>
        )}
        {enrolled && !required && (
          <DialogButton label="Turn off" title="Turn the second factor off" variant="default">
            {(close) => (
              <Proof
                needsCode
                submitLabel="Turn off"
                submit={(body) => http.POST('/api/auth/second-factor/disable', { body })}
                onDone={close}
              />
            )}
          </DialogButton>
        )}
      </Group>
    </Section>
  );
}
