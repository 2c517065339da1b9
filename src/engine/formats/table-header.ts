import { Unreadable } from './unreadable.js';

export type Cell = string | number | boolean | null;

/** `number` counts from 1, empty rows too, as a spreadsheet shows it. */
export type RowListener = (cells: Cell[], number: number) => void;

export interface Row {
  cells: Cell[];
  number: number;
}

/** How many of a table's first rows decide its layout. */
export const SAMPLE_ROWS = 50;

const FIGURE = /^[-+(]?\p{Sc}?\d[\d\s.,:/T-]*[%)\p{Sc}]?$/u;
const YEAR = /^(19|20)\d\d$/;

export function isBlank(cell: Cell | undefined): boolean {
  return cell === null || cell === undefined || (typeof cell === 'string' && cell.trim() === '');
}

function filled({ cells }: Row): string[] {
  return cells.filter((cell) => !isBlank(cell)).map((cell) => String(cell).trim());
}

function figuresIn(row: Row): string[] {
  return filled(row).filter((cell) => FIGURE.test(cell));
}

/**
 * Which of a table's first rows, none of them empty, is its header. Those above it are a title. Throws where a title
 * cannot be told from a header with blanks. `hasEvenRows` says that the header must have as many cells as each row.
 */
export function findHeader(rows: Row[], hasEvenRows: boolean): number {
  const widths = rows.map((row) => filled(row).length);
  const widest = Math.max(...widths);
  const followsGap = rows.map(({ number }, at) => at > 0 && number > (rows[at - 1] as Row).number + 1);
  const [first] = rows as [Row];
  if (widest === 1) {
    if (rows.length > 3 && followsGap.lastIndexOf(true) === 1) throw ambiguous(first, rows[1] as Row);
    return 0;
  }
  const full = widths.indexOf(widest);
  const isSetOff = (at: number): boolean => followsGap[at] === true && !followsGap[at + 1];
  const followsNotes = isSetOff(full) && full < rows.length - 1 && figuresIn(rows[full] as Row).length === 0;
  const isCutShort = hasEvenRows && rows.slice(0, full).every(({ cells }) => cells.length < widest);
  if (followsNotes && isCutShort) return full;

  const index = widths.findIndex((width) => width * 2 > widest);
  if (followsNotes && index < full) throw ambiguous(rows[index] as Row, rows[full] as Row);
  if (index === 0 && full === 1 && namesGroups(rows)) throw ambiguous(first, rows[1] as Row);
  if (index === 0) return 0;
  const [candidate, ...below] = rows.slice(index) as [Row, ...Row[]];
  const figures = figuresIn(candidate);
  const isWords = figures.length === 0;
  const isOneCellEach = widths.slice(0, index).every((width) => width === 1);
  const isData = figures.some((cell) => !YEAR.test(cell));
  if (isSetOff(index) && (isWords || (isOneCellEach && !isData))) return index;
  if (isData && !isSetOff(index) && (index === 1 || !isOneCellEach)) return 0;
  if (isWords && isOneCellEach && below.length > 0 && (widest > 2 || hasColumnOfFigures(below))) return index;
  // The longer row is then reported as ragged.
  if (hasEvenRows && !isOneCellEach && candidate.cells.length > first.cells.length) return 0;
  throw ambiguous(first, candidate);
}

/** Whether the first row looks like the names of groups of columns, above the words that head each column. */
function namesGroups([first, second, ...below]: Row[]): boolean {
  const isWords = [first, second].every((row) => figuresIn(row as Row).length === 0);
  return isWords && below.length > 1 && hasColumnOfFigures(below);
}

function hasColumnOfFigures(rows: Row[]): boolean {
  return (rows[0] as Row).cells.some((_cell, column) => rows.every(({ cells }) => FIGURE.test(String(cells[column]))));
}

function ambiguous(first: Row, other: Row): Unreadable {
  const cause = `Either row ${first.number} is the header, or it is a title and row ${other.number} is. Give headerRow.`;
  return new Unreadable('AMBIGUOUS', cause);
}

/** A blank header becomes `column_3`, and a repeated one `name_2`. No such name takes one that the header has. */
export function nameColumns(header: Cell[], columns: number[]): string[] {
  const given = columns.map((column) => String(header[column] ?? '').trim());
  const reserved = new Set(given);
  const counts = new Map<string, number>();
  return given.map((own, at) => {
    const base = own || `column_${(columns[at] as number) + 1}`;
    let count = (counts.get(base) ?? 0) + 1;
    const nameAt = (): string => (count === 1 ? base : `${base}_${count}`);
    while (nameAt() !== own && reserved.has(nameAt())) count++;
    counts.set(base, count);
    reserved.add(nameAt());
    return nameAt();
  });
}
