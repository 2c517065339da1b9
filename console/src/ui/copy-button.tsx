import { ActionIcon, Tooltip } from '@mantine/core';
import { useClipboard } from '@mantine/hooks';
import { Check, Copy } from 'lucide-react';
import type { ReactNode } from 'react';

/** Give a function for a text that is costly to make. */
export function CopyButton({ text, label = 'Copy' }: { text: string | (() => string); label?: string }): ReactNode {
  const { copy, copied, error } = useClipboard();
  const outcome = error ? 'The browser allows copying only over https: select the text instead' : copied && 'Copied';
  return (
    <Tooltip label={outcome || label} events={{ hover: true, focus: true, touch: true }}>
      <ActionIcon
        variant="subtle"
        color="gray"
        aria-label={label}
        onClick={() => copy(typeof text === 'string' ? text : text())}
      >
        {copied ? <Check size={15} /> : <Copy size={15} />}
      </ActionIcon>
    </Tooltip>
  );
}
