import { TextInput, type TextInputProps } from '@mantine/core';
import type { ReactNode } from 'react';

/** For another system's secret: a browser must not fill in the person's own password. */
export function SecretInput(props: TextInputProps): ReactNode {
  return <TextInput type="password" autoComplete="new-password" spellCheck={false} {...props} />;
}
