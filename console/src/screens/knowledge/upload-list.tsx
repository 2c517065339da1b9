import { Button, CloseButton, Group, Paper, Progress, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { bytes } from '../../ui/format';
import { RefusalAlert } from '../../ui/refusal-alert';
import type { Uploads } from './use-uploads';

export function UploadList({ uploads, add, dismiss }: Uploads): ReactNode {
  return uploads.map(({ id, file, place, sent, refusal }) => (
    <Paper key={id} withBorder p="sm">
      <Stack gap={6}>
        <Group wrap="nowrap" gap="xs">
          <Text size="sm" fw={550} truncate flex={1}>
            {file.name}
          </Text>
          {!refusal && (
            <Text size="sm" c="dimmed">
              {bytes(Math.round(sent * file.size))} of {bytes(file.size)}
            </Text>
          )}
          {refusal?.code === 'DOCUMENT_EXISTS' && (
            <Button
              size="compact-sm"
              variant="default"
              onClick={() => {
                dismiss(id);
                add(file, place, true);
              }}
            >
              Replace it
            </Button>
          )}
          {refusal && <CloseButton aria-label={`Dismiss ${file.name}`} onClick={() => dismiss(id)} />}
        </Group>
        {refusal ? (
          <RefusalAlert error={refusal} />
        ) : (
          <Progress value={sent * 100} aria-label={`Upload of ${file.name}`} />
        )}
      </Stack>
    </Paper>
  ));
}
