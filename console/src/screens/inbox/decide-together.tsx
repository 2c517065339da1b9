import { Checkbox, Group, Paper } from '@mantine/core';
import type { ReactNode } from 'react';
import { http } from '../../api/client';
import { ConfirmButton, DialogButton } from '../../ui/dialog-button';
import { count } from '../../ui/format';
import { toast, warn } from '../../ui/use-action';
import { type Decision, Rejection } from './decisions';
import type { PersonRequest } from './outcome';

interface Props {
  /** Those on screen that can be selected. */
  requests: PersonRequest[];
  selected: string[];
  onSelect: (ids: string[]) => void;
}

const DOUBT_CHOICES = [
  { decision: 'happened', label: 'They happened', text: 'Nothing is sent, and the output of each is null.' },
  {
    decision: 'resend',
    label: 'Send them again',
    text: 'Each carries the same idempotency key. One that arrived takes effect twice if the other side ignores that key.',
  },
  { decision: 'fail', label: 'Fail them', text: 'Nothing more is sent. A run fails unless its step tolerates errors.' },
] as const;

const AT_ONCE = 200;

async function decideAll(
  requests: PersonRequest[],
  decision: Exclude<Decision, 'release' | 'cancel'>,
  reason?: string,
): Promise<void> {
  let missed = 0;
  for (let from = 0; from < requests.length; from += AT_ONCE) {
    const decisions = requests.slice(from, from + AT_ONCE).map(({ id }) => ({ id, decision, reason }));
    missed += (await http.POST('/api/v1/approvals/decisions', { body: { decisions } })).data?.notPending.length ?? 0;
  }
  if (missed < requests.length) toast(`Decided ${count(requests.length - missed, 'request')}.`);
  if (missed > 0) warn(`Your decision came too late for ${count(missed, 'request')}.`);
}

/** Decides the selected requests by their ids, so one that arrives meanwhile is not among them. */
export function DecideTogether({ requests, selected, onSelect }: Props): ReactNode {
  const chosen = requests.filter(({ id }) => selected.includes(id));
  const approvals = chosen.filter(({ kind }) => kind === 'approval');
  const doubts = chosen.filter(({ kind }) => kind === 'in_doubt');
  const calls = count(approvals.length, 'call');
  return (
    <Paper withBorder shadow="sm" p="sm" px="md" pos="sticky" bottom={8} role="group" aria-label="Decide together">
      <Group gap="xs" mih={36}>
        <Checkbox
          mr="auto"
          label={`Select all ${requests.length} shown`}
          checked={chosen.length === requests.length}
          indeterminate={chosen.length > 0 && chosen.length < requests.length}
          onChange={({ target }) => onSelect(target.checked ? requests.map(({ id }) => id) : [])}
        />
        {approvals.length > 0 && (
          <>
            <ConfirmButton
              variant="filled"
              label={`Approve ${calls}`}
              title={`Approve ${calls}?`}
              confirmLabel="Approve them"
              onConfirm={() => decideAll(approvals, 'approve')}
            >
              Each is sent as it is shown.
            </ConfirmButton>
            <DialogButton label={`Reject ${calls}`} title={`Reject ${calls}`} variant="default">
              {(close) => (
                <Rejection isMany onReject={(reason) => decideAll(approvals, 'reject', reason)} close={close} />
              )}
            </DialogButton>
          </>
        )}
        {doubts.length > 0 &&
          DOUBT_CHOICES.map(({ decision, label, text }) => (
            <ConfirmButton
              key={decision}
              label={label}
              title={`Decide ${count(doubts.length, 'write')} in doubt`}
              danger={decision === 'fail'}
              onConfirm={() => decideAll(doubts, decision)}
            >
              {text}
            </ConfirmButton>
          ))}
      </Group>
    </Paper>
  );
}
