const MAX_TITLE_UNITS = 200;

/** The title that a task is stored under: trimmed, and cut between graphemes when too long. Throws if blank. */
export function fitTaskTitle(title: string): string {
  const trimmed = title.trim();
  if (trimmed === '') throw new Error('The task title is blank.');
  if (trimmed.length <= MAX_TITLE_UNITS) return trimmed;
  const firstDropped = new Intl.Segmenter('en').segment(trimmed).containing(MAX_TITLE_UNITS - 1);
  return `${trimmed.slice(0, firstDropped?.index).trimEnd()}…`;
}
