import { Text, type TextProps } from '@mantine/core';
import type { ReactNode } from 'react';

/** What a person, a model or another server wrote: plain text that keeps its line breaks. */
export function WrittenText(props: TextProps & { children: ReactNode }): ReactNode {
  return <Text size="sm" style={{ whiteSpace: 'pre-wrap', overflowWrap: 'anywhere' }} {...props} />;
}
