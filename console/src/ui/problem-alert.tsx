import { Alert, type AlertProps, Stack, Text } from '@mantine/core';
import { CircleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { Prose } from './prose';

interface Props extends AlertProps {
  message: string;
  /** Shown between the message and the hint. */
  details?: string[];
  hint?: string;
  code?: string;
  /** The place in a document. */
  pointer?: string;
}

/** What is wrong and what to do about it: a refusal, a warning or a step's failure. */
export function ProblemAlert({ message, details = [], hint, code, pointer, children, ...alert }: Props): ReactNode {
  return (
    <Alert color="red" p="sm" icon={<CircleAlert size={18} />} {...alert}>
      <Stack gap={4} align="flex-start" style={{ overflowWrap: 'anywhere' }}>
        {[message, ...details, hint].map(
          (text, index) =>
            text && (
              <Text key={index} size="sm" fw={index === 0 ? 600 : undefined}>
                <Prose text={text} />
              </Text>
            ),
        )}
        {code && (
          <Text size="xs" ff="monospace">
            {pointer ? `${code} at ${pointer}` : code}
          </Text>
        )}
        {children}
      </Stack>
    </Alert>
  );
}
