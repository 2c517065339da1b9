import { Button, type ButtonProps, Modal, type ModalProps } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { ReactNode } from 'react';
import type { Question } from './confirmation';
import { onDemand } from './on-demand';
import { useCloseGuard } from './unsaved';

const Confirmation = onDemand(() => import('./confirmation'));

interface DialogProps extends Omit<ButtonProps, 'children'> {
  label: string;
  title: string;
  width?: string;
  /** Mounted afresh each time that the dialog opens. */
  children: (close: () => void) => ReactNode;
}

/** It asks before it closes over what was typed, or is shown only once. */
export function Dialog({ children, onClose, ...modal }: ModalProps): ReactNode {
  const { askToClose, guarded } = useCloseGuard(modal.opened, onClose);
  return (
    <Modal {...modal} onClose={askToClose} closeOnClickOutside={false}>
      {guarded(children)}
    </Modal>
  );
}

export function DialogButton({ label, title, width, children, ...button }: DialogProps): ReactNode {
  const [opened, { open, close }] = useDisclosure();

  return (
    <>
      <Button {...button} onClick={open}>
        {label}
      </Button>
      <Dialog opened={opened} onClose={close} title={title} size={width}>
        {children(close)}
      </Dialog>
    </>
  );
}

/** A button that asks first, and shows a refusal in its dialog. */
export function ConfirmButton({
  children,
  confirmLabel,
  onConfirm,
  done,
  danger,
  ...dialog
}: Omit<DialogProps, 'children'> & Question): ReactNode {
  return (
    <DialogButton variant="default" {...dialog}>
      {(close) => (
        <Confirmation {...{ onConfirm, done, danger, close }} confirmLabel={confirmLabel ?? dialog.label}>
          {children}
        </Confirmation>
      )}
    </DialogButton>
  );
}
