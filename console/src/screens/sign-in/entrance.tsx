import { TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { http } from '../../api/client';
import type { Session } from '../../shell/session';
import { Form, useApiForm } from '../../ui/form';
import { Card } from './card';
import { Enrolment } from './enrolment';
import { Invitation } from './invitation';
import { PasswordChange } from './password-change';
import { SignIn } from './sign-in';

function SecondFactor(): ReactNode {
  const form = useApiForm({
    initialValues: { code: '' },
    submit: (body) => http.POST('/api/auth/second-factor/verify', { body }),
  });
  return (
    <Form form={form} submitLabel="Verify" wide>
      <TextInput label="Code" autoComplete="one-time-code" autoFocus required {...form.getInputProps('code')} />
    </Form>
  );
}

/** Whatever stands between a visitor and the console. */
export default function Entrance({
  session,
  isInvitation,
}: {
  session: Session | null;
  isInvitation: boolean;
}): ReactNode {
  if (isInvitation && !session?.nextStep) return <Invitation session={session} />;
  if (!session) return <SignIn description="Approve, connect servers and see what ran." />;
  const signedInAs = session.user.email;
  switch (session.nextStep) {
    case 'second-factor':
      return (
        <Card
          title="Enter your code"
          description="Use the six digits from your authenticator app, or a recovery code."
          signedInAs={signedInAs}
        >
          <SecondFactor />
        </Card>
      );
    case 'password-change':
      return (
        <Card
          title="Choose a new password"
          description="Your organization asks for a new one from time to time."
          signedInAs={signedInAs}
        >
          <PasswordChange rules={session.password.rules} wide />
        </Card>
      );
    case 'enrolment':
      return (
        <Card
          title="Set up a second factor"
          description="Your organization requires an authenticator app."
          signedInAs={signedInAs}
        >
          <Enrolment replacing={false} onDone={() => location.reload()} />
        </Card>
      );
    default:
      return (
        <Card
          title="You are in no organization"
          description="Ask an admin for an invitation, then open its link."
          signedInAs={signedInAs}
        />
      );
  }
}
