import { Button } from '@mantine/core';
import { TriangleAlert } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { EmptyState } from '../ui/empty-state';

interface Props {
  children: ReactNode;
  /** The screen gets another try when this changes. */
  resetOn: string;
}

/** The usual cause is an upgrade of the server, after which the files of the open page are gone. */
export function Crashed(): ReactNode {
  const reload = <Button onClick={() => location.reload()}>Reload</Button>;
  return (
    <EmptyState icon={TriangleAlert} title="This screen could not be shown" action={reload}>
      The server may have been upgraded since you opened this page.
    </EmptyState>
  );
}

/** Keeps the menu beside a screen that crashed. */
export class CrashBoundary extends Component<Props, { crashed: boolean }> {
  state = { crashed: false };

  static getDerivedStateFromError(): { crashed: boolean } {
    return { crashed: true };
  }

  componentDidUpdate({ resetOn }: Props): void {
    if (this.state.crashed && resetOn !== this.props.resetOn) this.setState({ crashed: false });
  }

  render(): ReactNode {
    return this.state.crashed ? <Crashed /> : this.props.children;
  }
}
