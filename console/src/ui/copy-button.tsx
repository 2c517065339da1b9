import { ActionIcon } from '@mantine/core';
import { useClipboard } from '@mantine/hooks';
import { Check, Copy } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { warn } from './use-action';

/** Give a function for a text that is costly to make. */
export function CopyButton({ text, label }: { text: string | (() => string); label: string }): ReactNode {
  const { copy, copied, error } = useClipboard();
  useEffect(() => {
    if (error) warn('Nothing was copied: the browser allows that only over https. Select the text instead.');
  }, [error]);
  return (
    <ActionIcon
      variant="subtle"
      color="gray"
      aria-label={label}
      title={copied ? 'Copied' : label}
      onClick={() => copy(typeof text === 'string' ? text : text())}
    >
      {copied ? <Check size={15} /> : <Copy size={15} />}
    </ActionIcon>
  );
}
