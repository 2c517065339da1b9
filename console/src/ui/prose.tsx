import type { ReactNode } from 'react';
import classes from './ui.module.css';

/** A message of the server, with what it puts in backticks shown as code. */
export function Prose({ text }: { text: string }): ReactNode {
  return text.split(/`([^`]+)`/).map((part, index) =>
    index % 2 ? (
      <code key={index} className={classes.inlineCode}>
        {part}
      </code>
    ) : (
      part
    ),
  );
}
