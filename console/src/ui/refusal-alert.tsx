import { Alert, Button, Stack, Text } from '@mantine/core';
import { CircleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { Refusal } from '../api/refusal';

/** Shows nothing without an error. */
export function RefusalAlert({ error, onRetry }: { error: unknown; onRetry?: () => unknown }): ReactNode {
  if (!error) return null;
  const { message, hint, code, issues } = Refusal.from(error);
  const unsaid = issues.filter((issue) => !message.includes(issue.message));
  return (
    <Alert color="red" icon={<CircleAlert size={18} />}>
      <Stack gap={4} align="flex-start">
        <Text size="sm" fw={600} maw="100%">
          {message}
        </Text>
        {unsaid.map((issue, index) => (
          <Text key={index} size="sm" maw="100%">
            {issue.path ? `${issue.path}: ${issue.message}` : issue.message}
          </Text>
        ))}
        {hint && (
          <Text size="sm" maw="100%">
            {hint}
          </Text>
        )}
        {code && (
          <Text size="xs" ff="monospace">
            {code}
          </Text>
        )}
        {onRetry && (
          <Button size="xs" variant="default" mt={4} onClick={() => void onRetry()}>
            Try again
          </Button>
        )}
      </Stack>
    </Alert>
  );
}
