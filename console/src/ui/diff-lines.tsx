import type { ReactNode } from 'react';
import { CodeBlock } from './code-block';
import { spelledOut } from './format';
import classes from './ui.module.css';

/** A unified diff without its first two lines, which only name its sides. */
export const patchLines = (patch: string): string[] => patch.trimEnd().split('\n').slice(2);

/** Lines of a patch, coloured by their first character: `+`, `-` or `@`. */
export function DiffLines({
  label,
  lines,
  maxHeight,
}: {
  label: string;
  lines: string[];
  maxHeight?: string;
}): ReactNode {
  return (
    <CodeBlock label={label} text={() => lines.join('\n')} maxHeight={maxHeight}>
      {lines.map((line, index) => (
        <div key={index} className={classes.diffLine} data-mark={line[0]}>
          {spelledOut(line)}
        </div>
      ))}
    </CodeBlock>
  );
}
