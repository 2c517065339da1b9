import { Alert, Badge, Switch } from '@mantine/core';
import type { ReactNode } from 'react';
import { useViewer } from '../../../shell/session';
import { capitalized, sentence } from '../../../ui/format';
import { JsonView } from '../../../ui/json-view';
import { Part } from '../../../ui/section';
import { useAction } from '../../../ui/use-action';

/** A tool of an MCP server, or an operation of an API. */
interface Pinned {
  name: string;
  status: 'usable' | 'held' | 'rejected';
  effect?: string;
  requiresApproval: boolean;
  readOnly?: boolean;
}

export interface MarkProps {
  pinned: Pinned;
  mark: (change: { requiresApproval?: boolean; readOnly?: boolean }) => Promise<unknown>;
}

const COLORS = { usable: 'green', held: 'orange', rejected: 'red' };

export function PinStatus({ status }: Pick<Pinned, 'status'>): ReactNode {
  return <Badge color={COLORS[status]}>{sentence(status)}</Badge>;
}

export function Unusable({ reason }: { reason: string }): ReactNode {
  return (
    <Alert color="red" title="It cannot be used">
      {capitalized(reason)}
    </Alert>
  );
}

export function ApprovalSwitch({ pinned, mark }: MarkProps): ReactNode {
  const isLocked = !useViewer().may('admin') && pinned.requiresApproval;
  const set = useAction(mark);
  if (pinned.status === 'rejected') return '—';
  return (
    <Switch
      aria-label={`${pinned.name} requires approval`}
      description={isLocked && 'An admin clears it'}
      disabled={isLocked}
      checked={pinned.requiresApproval}
      onChange={({ target }) => set.run({ requiresApproval: target.checked })}
    />
  );
}

export function ReadOnlySwitch({ pinned: { effect, readOnly = false }, mark }: MarkProps): ReactNode {
  const isLocked = !useViewer().may('admin') && !readOnly;
  const set = useAction(mark);
  if (effect !== 'write' && !readOnly) return null;
  return (
    <Switch
      label="It only reads"
      description={`It then needs no approval, and may be repeated after a failure.${isLocked ? ' Only an admin says so.' : ''}`}
      disabled={isLocked}
      checked={readOnly}
      onChange={({ target }) => set.run({ readOnly: target.checked })}
    />
  );
}

export function SchemaParts({ schemas }: { schemas: Record<string, object | undefined> }): ReactNode {
  return Object.entries(schemas).map(
    ([title, value]) =>
      value && (
        <Part key={title} title={title}>
          <JsonView label={title} value={value} />
        </Part>
      ),
  );
}
