import { Button, Group, Textarea } from '@mantine/core';
import type { ReactNode } from 'react';
import { http } from '../../api/client';
import { ConfirmButton, DialogButton } from '../../ui/dialog-button';
import { Form, useApiForm } from '../../ui/form';
import { number, spelledOut } from '../../ui/format';
import { JsonField, readJsonField } from '../../ui/json-field';
import { toast, useAction } from '../../ui/use-action';

interface Target {
  id: string;
  runId: string;
  choices?: string[];
}

export type Decision = 'approve' | 'reject' | 'happened' | 'resend' | 'fail' | 'release' | 'cancel';

interface Details {
  reason?: string;
  output?: unknown;
  allCalls?: boolean;
  leaveOut?: number[];
}

const sent = new Map<string, Promise<unknown>>();

/** A card keeps its buttons until it is read again, so a second click shares the first one's answer. */
function sendOnce(id: string, body: object, send: () => Promise<unknown>): Promise<unknown> {
  const key = JSON.stringify([id, body]);
  const answer =
    sent.get(key) ??
    send().catch((error: unknown) => {
      sent.delete(key);
      throw error;
    });
  sent.set(key, answer);
  return answer;
}

function decide(id: string, decision: Decision, rest: Details = {}): Promise<unknown> {
  const body = { decision, ...rest };
  return sendOnce(id, body, () => http.POST('/api/v1/approvals/{id}/decision', { params: { path: { id } }, body }));
}

function GoOnButton({
  label,
  done,
  onClick,
}: {
  label: string;
  done: string;
  onClick: () => Promise<unknown>;
}): ReactNode {
  const action = useAction(onClick, `${done} The run goes on.`);
  return (
    <Button loading={action.pending} onClick={() => action.run()}>
      {label}
    </Button>
  );
}

export function Rejection({
  isMany,
  onReject,
  close,
}: {
  isMany?: boolean;
  onReject: (reason?: string) => Promise<unknown>;
  close: () => void;
}): ReactNode {
  const form = useApiForm({
    initialValues: { reason: '' },
    submit: ({ reason }) => onReject(reason.trim() || undefined),
  });
  return (
    <Form form={form} submitLabel={isMany ? 'Reject the calls' : 'Reject the call'} onCancel={close} danger>
      <Textarea
        label="Reason"
        description="The step fails, and its failure shows this."
        rows={3}
        data-autofocus
        {...form.getInputProps('reason')}
      />
    </Form>
  );
}

async function reject(id: string, details: Details): Promise<void> {
  await decide(id, 'reject', details);
  toast('Rejected. Nothing was sent.');
}

export function ApprovalButtons({ id }: Target): ReactNode {
  return (
    <Group gap="xs">
      <GoOnButton label="Approve" done="Approved." onClick={() => decide(id, 'approve')} />
      <DialogButton label="Reject" title="Reject this call" variant="default">
        {(close) => <Rejection onReject={(reason) => reject(id, { reason })} close={close} />}
      </DialogButton>
    </Group>
  );
}

export function LoopButtons({ id, total, leaveOut }: { id: string; total: number; leaveOut: number[] }): ReactNode {
  return (
    <Group gap="xs">
      <GoOnButton
        label={
          leaveOut.length > 0
            ? `Approve ${number(total - leaveOut.length)} of ${number(total)}`
            : `Approve all ${number(total)}`
        }
        done="Approved."
        onClick={() => decide(id, 'approve', { allCalls: true, leaveOut })}
      />
      <DialogButton label="Reject all" title="Reject these calls" variant="default">
        {(close) => <Rejection isMany onReject={(reason) => reject(id, { allCalls: true, reason })} close={close} />}
      </DialogButton>
    </Group>
  );
}

function Happened({ id, close }: { id: string; close: () => void }): ReactNode {
  const form = useApiForm({
    initialValues: { output: '' },
    submit: async ({ output }) =>
      decide(id, 'happened', { output: output.trim() ? readJsonField('output', output) : null }),
    onDone: () => toast('Noted. The run goes on.'),
  });
  return (
    <Form form={form} submitLabel="Go on without sending" onCancel={close}>
      <JsonField
        label="The step's output"
        description="JSON that later steps read in place of the lost answer. Empty means null."
        data-autofocus
        {...form.getInputProps('output')}
      />
    </Form>
  );
}

export function DoubtButtons({ id }: Target): ReactNode {
  return (
    <Group gap="xs">
      <DialogButton label="It happened" title="The call took effect" variant="default">
        {(close) => <Happened id={id} close={close} />}
      </DialogButton>
      <ConfirmButton
        label="Send it again"
        title="Send the call again?"
        onConfirm={() => decide(id, 'resend')}
        done="It is sent again."
      >
        It carries the same idempotency key. If the first call arrived and the other side ignores that key, it takes
        effect twice.
      </ConfirmButton>
      <ConfirmButton
        label="Fail the step"
        title="Fail this step?"
        danger
        onConfirm={() => decide(id, 'fail')}
        done="The step has failed."
      >
        Nothing more is sent. The run fails unless the step tolerates errors.
      </ConfirmButton>
    </Group>
  );
}

export function HoldButtons({ id }: Target): ReactNode {
  return (
    <Group gap="xs">
      <GoOnButton label="Release" done="Released." onClick={() => decide(id, 'release')} />
      <ConfirmButton
        label="Cancel the run"
        title="Cancel this run?"
        danger
        onConfirm={() => decide(id, 'cancel')}
        done="The run is cancelled."
      >
        It and its children end, and send nothing more.
      </ConfirmButton>
    </Group>
  );
}

const sendAnswer = ({ id, runId }: Target, answer: string): Promise<unknown> =>
  sendOnce(id, { answer }, () =>
    http.POST('/api/v1/runs/{runId}/asks/{askId}', { params: { path: { runId, askId: id } }, body: { answer } }),
  );

function Choices(target: Target): ReactNode {
  const action = useAction((choice: string) => sendAnswer(target, choice), 'Answered. The run goes on.');
  return (
    <Group gap="xs" role="group" aria-label="Choices">
      {[...new Set(target.choices)].map((choice) => (
        <Button
          key={choice}
          variant="default"
          h="auto"
          mih={36}
          styles={{ label: { whiteSpace: 'normal', overflowWrap: 'anywhere', lineHeight: 1.3, paddingBlock: 6 } }}
          disabled={action.pending}
          onClick={() => action.run(choice)}
        >
          {spelledOut(choice)}
        </Button>
      ))}
    </Group>
  );
}

export function Answer(target: Target): ReactNode {
  return target.choices ? <Choices {...target} /> : <AnswerForm {...target} />;
}

function AnswerForm(target: Target): ReactNode {
  const form = useApiForm({
    initialValues: { answer: '' },
    submit: ({ answer }) => sendAnswer(target, answer),
    onDone: () => toast('Answered. The run goes on.'),
    fieldOf: { EMPTY_ANSWER: 'answer' },
  });
  return (
    <Form form={form} submitLabel="Send the answer">
      <Textarea
        aria-label="Your answer"
        placeholder="Your answer"
        rows={2}
        required
        {...form.getInputProps('answer')}
      />
    </Form>
  );
}
