import { Badge } from '@mantine/core';
import {
  Ban,
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleSlash,
  CircleX,
  History,
  LoaderCircle,
  type LucideIcon,
  OctagonAlert,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { StepStatus } from '../../api/engine-types';
import type { Run } from './run-facts';

interface Look {
  label: string;
  color: 'green' | 'red' | 'yellow' | 'blue' | 'gray';
  icon: LucideIcon;
}

export const STEP_STATUSES: Record<StepStatus, Look> = {
  pending: { label: 'Pending', color: 'gray', icon: CircleDashed },
  running: { label: 'Running', color: 'blue', icon: LoaderCircle },
  waiting: { label: 'Waiting', color: 'yellow', icon: CirclePause },
  succeeded: { label: 'Succeeded', color: 'green', icon: CircleCheck },
  failed: { label: 'Failed', color: 'red', icon: CircleX },
  skipped: { label: 'Skipped', color: 'gray', icon: CircleSlash },
  stopped: { label: 'Stopped', color: 'gray', icon: Ban },
  not_run: { label: 'Not run', color: 'gray', icon: CircleDashed },
  reused: { label: 'Reused', color: 'blue', icon: History },
};

export const RUN_STATUSES: Record<Run['status'], Look> = {
  queued: { ...STEP_STATUSES.pending, label: 'Queued' },
  running: STEP_STATUSES.running,
  waiting: STEP_STATUSES.waiting,
  success: STEP_STATUSES.succeeded,
  failed: STEP_STATUSES.failed,
  cancelled: { ...STEP_STATUSES.stopped, label: 'Cancelled' },
  quarantined: { label: 'Quarantined', color: 'red', icon: OctagonAlert },
};

export function StatusBadge({ look: { label, color, icon: Icon } }: { look: Look }): ReactNode {
  return (
    <Badge color={color} leftSection={<Icon size={12} />} flex="none" style={{ verticalAlign: 'middle' }}>
      {label}
    </Badge>
  );
}
