import { type ReactNode, useState } from 'react';
import { CodeBlock } from './code-block';
import { count, spelledOut } from './format';
import classes from './ui.module.css';

const MEMBERS_AT_ONCE = 100;
const CHARACTERS_AT_ONCE = 2000;
/** About this many lines are open at first, shared out among the branches. */
const FIRST_LINES = 400;

function More({ label, onClick }: { label: string; onClick: () => void }): ReactNode {
  return (
    <button type="button" className={classes.jsonMore} onClick={onClick}>
      {label}
    </button>
  );
}

const quoted = (text: string): string => spelledOut(JSON.stringify(text));

function LongText({ text }: { text: string }): ReactNode {
  const [shown, setShown] = useState(CHARACTERS_AT_ONCE);
  return (
    <>
      <span className={classes.jsonString}>{quoted(text.slice(0, shown))}</span>
      {text.length > shown && (
        <More label={count(text.length - shown, 'more character')} onClick={() => setShown(shown * 10)} />
      )}
    </>
  );
}

function Branch({ value, lines }: { value: object; lines: number }): ReactNode {
  const isList = Array.isArray(value);
  const keys = isList ? undefined : Object.keys(value);
  const size = (keys ?? (value as unknown[])).length;
  const [asked, setAsked] = useState(Math.min(MEMBERS_AT_ONCE, Math.floor(lines)));
  const shown = Math.min(asked, size);
  const [open, close] = isList ? '[]' : '{}';
  const rest = size > shown && (
    <More
      label={count(size - shown, `${shown ? 'more ' : ''}${isList ? 'item' : 'field'}`)}
      onClick={() => setAsked(shown * 2 + MEMBERS_AT_ONCE)}
    />
  );
  if (shown === 0)
    return (
      <>
        {open}
        {rest}
        {close}
      </>
    );
  const linesEach = Math.max(lines - shown, shown < size ? shown * 8 : 0) / shown;
  return (
    <>
      {open}
      <div className={classes.jsonMembers}>
        {Array.from({ length: shown }, (_, index) => {
          const key = keys?.[index] ?? index;
          return (
            <div key={key}>
              {typeof key === 'string' && <span className={classes.jsonKey}>{quoted(key)}: </span>}
              <Value value={(value as Record<string, unknown>)[key]} lines={linesEach} />
              {index < size - 1 && ','}
            </div>
          );
        })}
        {rest}
      </div>
      {close}
    </>
  );
}

function Value({ value, lines }: { value: unknown; lines: number }): ReactNode {
  if (typeof value === 'string') return <LongText text={value} />;
  if (typeof value === 'object' && value !== null) return <Branch value={value} lines={lines} />;
  return <span className={classes.jsonScalar}>{JSON.stringify(value ?? null)}</span>;
}

/** A JSON value of any size: it draws the first part, and the rest on request. Copying takes all of it. */
export function JsonView({
  value,
  label,
  maxHeight,
}: {
  value: unknown;
  label: string;
  maxHeight?: number | string;
}): ReactNode {
  return (
    <CodeBlock label={label} text={() => JSON.stringify(value ?? null, null, 2)} maxHeight={maxHeight}>
      <Value value={value} lines={FIRST_LINES} />
    </CodeBlock>
  );
}
