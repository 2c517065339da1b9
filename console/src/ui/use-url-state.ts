import { useNavigate, useSearchParams } from 'react-router';

/** Changes parameters of the URL and keeps the others. A null or empty value removes one. */
export function useSetParameters(): (changes: Record<string, string | null>) => void {
  const navigate = useNavigate();
  return (changes) => {
    const parameters = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value) parameters.set(name, value);
      else parameters.delete(name);
    }
    void navigate({ pathname: location.pathname, search: parameters.toString() }, { replace: true });
  };
}

/** State that lives in the query string, so that a filter, a tab or a selection can be linked to. */
export function useUrlState(name: string): [string | undefined, (value: string | null) => void] {
  const [parameters] = useSearchParams();
  const set = useSetParameters();
  return [parameters.get(name) ?? undefined, (value) => set({ [name]: value })];
}
