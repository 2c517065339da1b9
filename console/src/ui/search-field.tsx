import { TextInput, type TextInputProps } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { Search } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useUrlState } from './use-url-state';

const PAUSE_MS = 250;

/** Writes what is typed to a parameter of the URL, once the typing pauses. */
export function SearchField({
  label,
  withLabel,
  parameter = 'q',
  ...input
}: TextInputProps & { label: string; withLabel?: boolean; parameter?: string }): ReactNode {
  const [inUrl = '', setInUrl] = useUrlState(parameter);
  const [typed, setTyped] = useState<string>();
  const commit = useDebouncedCallback(setInUrl, { delay: PAUSE_MS });
  return (
    <TextInput
      type="search"
      aria-label={label}
      label={withLabel && label}
      placeholder={label}
      leftSection={<Search size={15} />}
      w={280}
      {...input}
      value={typed ?? inUrl}
      onChange={({ target }) => {
        setTyped(target.value);
        commit(target.value);
      }}
      onBlur={() => {
        commit.flush();
        setTyped(undefined);
      }}
    />
  );
}

export function matches(search: string | undefined, ...texts: (string | null | undefined)[]): boolean {
  return texts
    .join(' ')
    .toLowerCase()
    .includes(search?.trim().toLowerCase() ?? '');
}
