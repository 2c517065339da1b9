import { PasswordInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { http } from '../../api/client';
import type { Session } from '../../shell/session';
import { Form, useApiForm } from '../../ui/form';
import { toast } from '../../ui/use-action';

type Rules = Session['password']['rules'];

export function describeRules(rules: Rules): string {
  const needs = [
    rules.requireUpper && 'a capital letter',
    rules.requireLower && 'a small letter',
    rules.requireDigit && 'a digit',
    rules.requireSpecial && 'a symbol',
  ].filter((need) => need !== false);
  return `At least ${rules.minLength} characters${needs.length ? `, with ${new Intl.ListFormat('en-GB').format(needs)}` : ''}.`;
}

export function PasswordChange({ rules, wide }: { rules: Rules; wide?: boolean }): ReactNode {
  const form = useApiForm({
    initialValues: { currentPassword: '', newPassword: '' },
    submit: (body) => http.POST('/api/auth/change-password', { body }),
    fieldOf: { PASSWORD_WRONG: 'currentPassword', PASSWORD_TOO_WEAK: 'newPassword' },
    onDone: () => {
      form.reset();
      toast('Your password is changed, and your other sessions have ended.');
    },
  });
  return (
    <Form form={form} submitLabel="Change password" wide={wide}>
      <PasswordInput
        label="Current password"
        autoComplete="current-password"
        required
        {...form.getInputProps('currentPassword')}
      />
      <PasswordInput
        label="New password"
        description={describeRules(rules)}
        autoComplete="new-password"
        required
        {...form.getInputProps('newPassword')}
      />
    </Form>
  );
}
