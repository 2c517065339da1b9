import type { ReactNode } from 'react';
import { CopyButton } from './copy-button';
import classes from './ui.module.css';

interface Props {
  /** Names the block for a screen reader and its copy button. */
  label: string;
  text: string | (() => string);
  /** Shown in place of the text. */
  children?: ReactNode;
  maxHeight?: number | string;
}

/** Text in a fixed-width font, with a copy button. */
export function CodeBlock({ label, text, children, maxHeight = 420 }: Props): ReactNode {
  return (
    <div className={classes.code}>
      <div className={classes.codeText} style={{ maxHeight }} tabIndex={0} role="group" aria-label={label}>
        {children ?? (typeof text === 'string' ? text : text())}
      </div>
      <div className={classes.codeCopy}>
        <CopyButton text={text} label={`Copy ${label}`} />
      </div>
    </div>
  );
}
