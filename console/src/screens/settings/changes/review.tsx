import { Alert, Button, Group, Stack } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { Refusal } from '../../../api/refusal';
import { DialogButton } from '../../../ui/dialog-button';
import { QueryState } from '../../../ui/query-state';
import { RefusalAlert } from '../../../ui/refusal-alert';
import { toast } from '../../../ui/use-action';
import { PlanView } from './plan-view';
import { apply, type Change, plan, type Planned } from './settings';

interface Props {
  change: Change;
  firstPlan: Planned;
  /** The hash of what the person was editing. */
  readHash?: string | null;
  isNew?: boolean;
  backLabel: string;
  onBack: () => void;
  onApplied: (hash: string | null) => void;
}

/** Shows a plan and applies it. If the resource moves meanwhile, it plans again and asks again. */
export function Review({
  change,
  firstPlan,
  readHash = firstPlan.currentHash,
  isNew,
  backLabel,
  onBack,
  onApplied,
}: Props): ReactNode {
  const [planned, setPlanned] = useState(firstPlan);
  const { mutate, isPending, error } = useMutation({
    mutationFn: async () => {
      try {
        onApplied(await apply(change, planned));
        toast('The change is saved.');
      } catch (refused) {
        if (Refusal.from(refused).code !== 'SETTINGS_STALE') throw refused;
        setPlanned(await plan(change));
      }
    },
  });
  return (
    <Stack>
      {planned.currentHash !== readHash && (
        <Alert color="yellow" title={isNew ? 'One of this name exists already' : 'Someone else changed this meanwhile'}>
          Nothing of yours is saved yet. Below is how your version differs from the saved one, which it would replace.
        </Alert>
      )}
      <PlanView planned={planned} />
      <RefusalAlert error={error} />
      <Group gap="xs" justify="flex-end">
        <Button variant="default" autoFocus onClick={onBack}>
          {backLabel}
        </Button>
        {planned.action !== 'unchanged' && (
          <Button
            color={planned.risk === 'critical' || change.op === 'delete' ? 'red' : undefined}
            loading={isPending}
            onClick={() => mutate()}
          >
            Apply the change
          </Button>
        )}
      </Group>
    </Stack>
  );
}

function PlanOf({ change, close }: { change: Change; close: () => void }): ReactNode {
  // What the person reads must not change under them, so the plan is never reloaded.
  const query = useQuery({ queryKey: ['plan', change], queryFn: () => plan(change), staleTime: 'static', gcTime: 0 });
  return (
    <QueryState query={query}>
      {(planned) => <Review change={change} firstPlan={planned} backLabel="Cancel" onBack={close} onApplied={close} />}
    </QueryState>
  );
}

/** A change that needs no form, such as a deletion. */
export function PlanButton({
  change,
  ...button
}: Omit<ComponentProps<typeof DialogButton>, 'children'> & { change: Change }): ReactNode {
  return (
    <DialogButton width="lg" {...button}>
      {(close) => <PlanOf change={change} close={close} />}
    </DialogButton>
  );
}
