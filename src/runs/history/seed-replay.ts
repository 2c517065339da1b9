import { LIMITS } from '../../common/limits.js';
import { Refusal } from '../../common/refusal.js';
import { type Taken, type Takeover, Taker } from '../../engine/record/replay/takeover.js';
import { textIdsIn } from '../../engine/values/packing.js';
import { passFiles } from '../../files/run-files.js';
import type { Sql } from '../../infra/database/sql.js';
import { entriesIn, journalLine, journalPages } from '../journal/journal-rows.js';
import { runNotFound } from '../run-access.js';

/** From here on the replay's worker starts from a summary, and does not read the calls of its long loops. */
const SUMMED_UP_BYTES = 256 * 1024;
const MOST_SUMMARY_BYTES = 4 * LIMITS.valueBytes;
const VALUES_AT_ONCE = 16;
const ENTRIES_AT_ONCE = 2000;

/** Keeps it from being deleted until the commit. A replay that found nothing to take over would send everything again. */
export async function holdSource(sql: Sql, sourceId: string): Promise<void> {
  if (!(await sql.row('SELECT FROM runs WHERE id = $1 FOR KEY SHARE', [sourceId]))) throw runNotFound();
}

/** Gives a replay the entries that it takes over and the large values that those name, a page at a time, and the files. */
export async function seedReplay(sql: Sql, runId: string, sourceId: string, takeover: Takeover): Promise<void> {
  await holdSource(sql, sourceId);
  await passFiles(sql, sourceId, runId);
  const taker = new Taker(takeover);
  let sequence = -1;
  let bytes = 0;
  let summary = '';
  const append = async (taken: Taken[]): Promise<void> => {
    if (taken.length === 0) return;
    const stillRead = taken.map(({ key, summary: entry }) => (entry === undefined ? '' : journalLine(key, entry)));
    // A slice would keep its whole page in memory.
    summary += structuredClone(stillRead.join(''));
    if (summary.length > MOST_SUMMARY_BYTES) throw tooMuchToReuse();
    const entries = taken.map(({ key, entry }) => journalLine(key, entry)).join('');
    bytes += entries.length;
    const values = [runId, ++sequence, entries];
    await sql.rows('INSERT INTO run_journal (run_id, epoch, sequence, entries) VALUES ($1, 0, $2, $3)', values);
    const textIds = [...new Set(taken.flatMap(({ entry }) => textIdsIn(entry)))];
    while (textIds.length > 0) await copyValues(sql, runId, sourceId, textIds.splice(0, VALUES_AT_ONCE));
  };
  for (let at = 0; at < takeover.entries.length; at += ENTRIES_AT_ONCE)
    await append(
      takeover.entries.slice(at, at + ENTRIES_AT_ONCE).map(([key, entry]) => ({ key, entry, summary: entry })),
    );
  for await (const { text } of journalPages(sql, sourceId))
    await append([...entriesIn(text)].flatMap(([key, entry]) => taker.take(key, entry) ?? []));
  if (bytes <= SUMMED_UP_BYTES) return;
  await sql.rows(
    'INSERT INTO run_summaries (run_id, epoch, sequence, journal_bytes, entries) VALUES ($1, 0, $2, $3, $4)',
    [runId, sequence, bytes, summary],
  );
}

async function copyValues(sql: Sql, runId: string, sourceId: string, ids: string[]): Promise<void> {
  await sql.rows(
    `INSERT INTO run_values (run_id, id, text) SELECT $1, id, text FROM run_values WHERE run_id = $2 AND id = ANY($3)
     ON CONFLICT DO NOTHING`,
    [runId, sourceId, ids],
  );
}

function tooMuchToReuse(): Refusal {
  const message = `The steps that would be reused hold more than ${MOST_SUMMARY_BYTES / 2 ** 20} MiB that the replay must read at once.`;
  return new Refusal('too-large', 'REPLAY_TOO_LARGE', message, {
    hint: 'Replay from an earlier node, or the whole run with kind "again".',
  });
}
