import { useState } from 'react';
import { type Path, useLocation, useNavigate, useSearchParams } from 'react-router';

type Changes = Record<string, string | null>;

function changed(changes: Changes): Partial<Path> {
  const parameters = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  return { pathname: location.pathname, search: parameters.toString() };
}

/** Changes parameters of the URL and keeps the others. A null or empty value removes one. */
export function useSetParameters(): (changes: Changes) => void {
  const navigate = useNavigate();
  return (changes) => void navigate(changed(changes), { replace: true });
}

/** For fields that keep what is typed into them: changes parameters, and gives a key that then starts the fields afresh. */
export function useRestart(): [key: number, restartWith: (changes: Changes) => void] {
  const navigate = useNavigate();
  // It travels with the location, so that the fields never start from the parameters before it.
  const asked = (useLocation().state as { restart?: number } | null)?.restart;
  const [key, setKey] = useState(asked ?? 0);
  if (asked !== undefined && asked !== key) setKey(asked);
  return [key, (changes) => void navigate(changed(changes), { replace: true, state: { restart: key + 1 } })];
}

/** State that lives in the query string, so that a filter, a tab or a selection can be linked to. */
export function useUrlState(name: string): [string | undefined, (value: string | null) => void] {
  const [parameters] = useSearchParams();
  const set = useSetParameters();
  return [parameters.get(name) ?? undefined, (value) => set({ [name]: value })];
}
