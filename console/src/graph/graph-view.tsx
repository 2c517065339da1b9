import type { ReactNode } from 'react';
import { onDemand } from '../ui/on-demand';
import type { GraphProps } from './model';
import classes from './panes.module.css';

export const loadCanvas = (): Promise<typeof import('./canvas')> => import('./canvas');
const Canvas = onDemand(loadCanvas);

export function GraphView(props: GraphProps): ReactNode {
  return (
    <div className={classes.graph}>
      <Canvas {...props} />
    </div>
  );
}

/** A graph or a list, with the details of its selection beside it. */
export function Panes({ children, aside }: { children: ReactNode; aside: ReactNode }): ReactNode {
  return (
    <div className={classes.panes}>
      <div>{children}</div>
      <section className={classes.aside} aria-label="Details" tabIndex={0}>
        {aside}
      </section>
    </div>
  );
}
