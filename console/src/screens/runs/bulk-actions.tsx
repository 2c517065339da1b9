import { Button, Group, Paper, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { dataOf, http } from '../../api/client';
import { ConfirmButton, DialogButton } from '../../ui/dialog-button';
import { count, number } from '../../ui/format';
import { onDemand } from '../../ui/on-demand';
import { toast, useAction } from '../../ui/use-action';
import { warnOfRefused } from './refused-runs';
import { isOver, type Run } from './run-facts';
import { loadSelectable, MOST_SELECTED, type RunFilter } from './use-runs';

const BulkReplayForm = onDemand(() => import('./bulk-replay-form'));

export function ReplayButton({ runIds, onDone }: { runIds: string[]; onDone?: () => void }): ReactNode {
  return (
    <DialogButton label={`Replay ${count(runIds.length, 'run')}`} title="Go on from what failed" width="lg">
      {(close) => <BulkReplayForm runIds={runIds} close={close} onDone={onDone} />}
    </DialogButton>
  );
}

async function cancelAll(runIds: string[]): Promise<void> {
  const { cancelled, ended, refused } = await dataOf(http.POST('/api/v1/runs/cancel', { body: { runIds } }));
  toast(
    `Cancelled ${count(cancelled.length, 'run')}.${ended.length > 0 ? ` ${number(ended.length)} had already ended.` : ''}`,
  );
  warnOfRefused(refused);
}

interface Props {
  filter: RunFilter;
  selected: Run[];
  onSelect: (runs: Run[]) => void;
}

/** Acts on runs by their ids, so one that arrives meanwhile is not among them. */
export default function SelectionBar({ filter, selected, onSelect }: Props): ReactNode {
  const selectAll = useAction(async () => onSelect(await loadSelectable(filter)));
  const idsOf = (runs: Run[]): string[] => runs.slice(0, MOST_SELECTED).map(({ id }) => id);
  const failed = idsOf(selected.filter((run) => run.kind === 'automation' && isOver(run) && run.status !== 'success'));
  const going = idsOf(selected.filter((run) => !isOver(run)));
  const clear = (): void => onSelect([]);
  return (
    <Paper
      withBorder
      shadow="sm"
      p="sm"
      px="md"
      mt="sm"
      pos="sticky"
      bottom={8}
      role="group"
      aria-label="Selected runs"
    >
      <Group gap="xs" mih={36}>
        <Text size="sm" fw={600}>
          {number(selected.length)} selected
        </Text>
        <Button variant="subtle" size="compact-sm" loading={selectAll.pending} onClick={() => selectAll.run()}>
          Select all, up to {number(MOST_SELECTED)}
        </Button>
        <Button variant="subtle" size="compact-sm" mr="auto" onClick={clear}>
          Select none
        </Button>
        {failed.length > 0 && <ReplayButton runIds={failed} onDone={clear} />}
        {going.length > 0 && (
          <ConfirmButton
            label={`Cancel ${count(going.length, 'run')}`}
            title={`Cancel ${count(going.length, 'run')}?`}
            confirmLabel="Cancel them"
            danger
            onConfirm={() => cancelAll(going).then(clear)}
          >
            They stop, and so do their child runs. Writes that were already sent are not undone.
          </ConfirmButton>
        )}
        {failed.length + going.length === 0 && (
          <Text size="sm" c="dimmed">
            None of these can be cancelled, or has a failure to go on from.
          </Text>
        )}
      </Group>
    </Paper>
  );
}
