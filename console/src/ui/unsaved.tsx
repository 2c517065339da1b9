import { Alert, Button, Group } from '@mantine/core';
import { createContext, type ReactNode, use, useCallback, useEffect, useMemo, useState } from 'react';
import { type BlockerFunction, NavigationType, useBeforeUnload, useBlocker } from 'react-router';

const TYPED = 'What you entered is not saved.';
export const SHOWN_ONCE = 'This is not shown again.';

type Losses = Set<{ warning: string; isInDialog: boolean }>;

const ON_PAGE: Losses = new Set();

/** Of the page, and each dialog and panel around a component, what closing it would lose. */
const LossesContext = createContext<Losses[]>([ON_PAGE]);

/**
 * While it is true, the page asks before it is left, and a dialog or panel around the component before it closes.
 * The function that it gives ends that at once, for going on from a save before the next render.
 */
export function useUnsaved(isUnsaved: boolean, warning = TYPED): () => void {
  const around = use(LossesContext);
  const loss = useMemo(() => ({ warning, isInDialog: around.length > 1 }), [around, warning]);
  const forget = useCallback(() => around.forEach((losses) => losses.delete(loss)), [around, loss]);
  useEffect(() => {
    if (isUnsaved) for (const losses of around) losses.add(loss);
    return forget;
  }, [around, forget, isUnsaved, loss]);
  return forget;
}

/** For leaving a screen whose subject was just deleted. */
export function discardUnsaved(): void {
  ON_PAGE.clear();
}

/** Loads another page without asking. */
export function leaveFor(url: string): void {
  discardUnsaved();
  location.assign(url);
}

/** Another query keeps the screen. It may close a panel, but a panel that closes itself has asked, and replaces the URL. */
const wouldLose: BlockerFunction = ({ currentLocation, nextLocation, historyAction }) =>
  currentLocation.pathname === nextLocation.pathname
    ? historyAction !== NavigationType.Replace && [...ON_PAGE].some(({ isInDialog }) => isInDialog)
    : ON_PAGE.size > 0;

const mustStay: BlockerFunction = (move) => wouldLose(move) && !confirm(`${[...ON_PAGE][0]?.warning} Leave anyway?`);

function guardUnload(event: BeforeUnloadEvent): void {
  if (ON_PAGE.size > 0) event.preventDefault();
}

/** Guards links, Back and Forward, a reload and the closing of the tab. */
export function useLeaveGuard(): void {
  useBlocker(mustStay);
  useBeforeUnload(guardUnload);
}

interface Guard {
  /** For Escape, the cross and a click outside. */
  askToClose: () => void;
  guarded: (content: ReactNode) => ReactNode;
}

export function useCloseGuard(opened: boolean, close: () => void): Guard {
  const outer = use(LossesContext);
  const [own] = useState<Losses>(new Set());
  const around = useMemo(() => [...outer, own], [outer, own]);
  const [warning, setWarning] = useState<string>();
  if (warning && !opened) setWarning(undefined);
  const askToClose = (): void => {
    const [loss] = own;
    if (loss) setWarning(loss.warning);
    else close();
  };
  const guarded = (content: ReactNode): ReactNode => (
    <LossesContext value={around}>
      {warning && (
        <Alert color="yellow" title={warning} mb="md">
          <Group gap="xs">
            <Button size="xs" autoFocus onClick={() => setWarning(undefined)}>
              Keep it open
            </Button>
            <Button size="xs" variant="default" onClick={close}>
              Close anyway
            </Button>
          </Group>
        </Alert>
      )}
      {content}
    </LossesContext>
  );
  return { askToClose, guarded };
}
