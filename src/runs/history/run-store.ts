import { Refusal } from '../../common/refusal.js';
import { RUN_FORMAT } from '../../engine/execution/journal-entries.js';
import type { Program } from '../../engine/execution/program.js';
import type { CommitPlace, JournalPage } from '../journal/journal-rows.js';
import type { RunRow } from './run-row.js';

/** A run with those of its parts that are short, as JSON text. The others are null. */
export interface FoundRun extends RunRow {
  format: number;
  journalBytes: number;
  valueBytes: number;
  journal: string | null;
  texts: Record<string, string> | null;
  inputJson: string | null;
  outputJson: string | null;
}

/** All that a view reads. The caller has checked access to the run that the view is of. */
export interface RunStore {
  /** Undefined for one that was deleted. */
  find(runIds: string[]): Promise<(FoundRun | undefined)[]>;
  program(documentId: string): Promise<Program>;
  /** The ids of the live runs among a run, its original and their replays. */
  relatives(runId: string): Promise<string[]>;
  /** Absent on the thread that answers requests. */
  long?: LongParts;
}

export interface LongParts {
  page(runId: string, after: CommitPlace): JournalPage | undefined;
  /** A large value, the input or the output. */
  text(runId: string, id: string): string;
}

export function requireKnownFormat({ id, format }: FoundRun): void {
  if (format <= RUN_FORMAT) return;
  throw new Refusal('conflict', 'RUN_FORMAT_UNKNOWN', `The run ${id} was stored by a newer tale-mcp than this one.`, {
    hint: 'Upgrade this server to read it.',
  });
}

export function tooHeavyToView(limit: string): Refusal {
  return new Refusal(
    'too-large',
    'RUN_VIEW_TOO_LARGE',
    `Making this view of the run takes more ${limit} than a view may.`,
    {
      hint: 'Ask for less, such as one step with get_run_node, or only the output with detail: ["output"].',
    },
  );
}
