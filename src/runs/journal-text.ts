import { MemoryJournal } from '../engine/execution/journal-entries.js';

/** SQL for the whole journal of the run in `column`. */
export function journalOf(column: string): string {
  return `(SELECT coalesce(string_agg(entries, '' ORDER BY epoch, sequence), '') FROM run_journal WHERE run_id = ${column})`;
}

export function journalLine(key: string, entry: string): string {
  return `${key}\t${entry}\n`;
}

export function readJournal(text: string): MemoryJournal {
  const journal = new MemoryJournal();
  for (const line of text.split('\n')) {
    const tab = line.indexOf('\t');
    if (tab > 0) journal.add(line.slice(0, tab), line.slice(tab + 1));
  }
  return journal;
}
