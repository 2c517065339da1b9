import { Button, type ButtonProps, FileButton } from '@mantine/core';
import { Upload } from 'lucide-react';
import { type ReactNode, useRef } from 'react';

interface Props extends ButtonProps {
  accept?: string;
  multiple?: boolean;
  onFile: (file: File) => void;
}

export function UploadButton({ accept, multiple, onFile, ...button }: Props): ReactNode {
  const reset = useRef<() => void>(null);
  const take = (chosen: File | File[] | null): void => {
    for (const file of [chosen ?? []].flat()) onFile(file);
    // Otherwise the same file could not be chosen again.
    reset.current?.();
  };
  return (
    <FileButton accept={accept} multiple={multiple} resetRef={reset} onChange={take}>
      {(opener) => <Button leftSection={<Upload size={15} />} {...button} {...opener} />}
    </FileButton>
  );
}
