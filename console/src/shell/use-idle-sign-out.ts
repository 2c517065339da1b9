import { useEffect } from 'react';
import { queryClient, SESSION_KEY } from '../api/query-client';
import { signOut } from './session';

/** In local storage, since work in one tab keeps the others signed in. */
const LAST_INPUT = 'tale.lastInput';
export const SIGNED_OUT_IDLE = 'tale.signedOutIdle';
const INPUT_EVENTS = ['pointerdown', 'pointermove', 'keydown', 'wheel'];
const CHECK_MS = 5000;

/**
 * The server counts requests as activity, but a live screen makes them by itself and a person who types makes none.
 * So the page judges by input: it signs out without any, and keeps the session alive with some.
 */
export function useIdleSignOut(minutes: number | null): void {
  useEffect(() => {
    if (minutes === null) return;
    const limitMs = minutes * 60_000;
    let lastInput = Date.now();
    let lastContact = lastInput;
    const isIdle = (): boolean => Date.now() - Math.max(lastInput, Number(localStorage.getItem(LAST_INPUT))) > limitMs;
    // Input after a sleep longer than the limit does not revive the session.
    const noteInput = (): void => {
      if (!isIdle()) lastInput = Date.now();
    };

    const timer = setInterval(() => {
      if (isIdle()) {
        sessionStorage.setItem(SIGNED_OUT_IDLE, 'true');
        // If the server cannot be reached, the next check tries again.
        signOut(location.href).catch(() => undefined);
      } else if (lastInput > lastContact) {
        localStorage.setItem(LAST_INPUT, String(lastInput));
        if (Date.now() - lastContact < limitMs / 4) return;
        lastContact = Date.now();
        void queryClient.invalidateQueries({ queryKey: SESSION_KEY });
      }
    }, CHECK_MS);
    for (const event of INPUT_EVENTS) addEventListener(event, noteInput, { passive: true });
    return () => {
      clearInterval(timer);
      for (const event of INPUT_EVENTS) removeEventListener(event, noteInput);
    };
  }, [minutes]);
}
