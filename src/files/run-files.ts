import { escapeLiteral } from 'pg';
import type { Actor } from '../auth/actor.js';
import { LIMITS } from '../common/limits.js';
import { Refusal } from '../common/refusal.js';
import type { RunScope } from '../connectors/live-action.js';
import type { FileReference, FileValue } from '../engine/values/file-value.js';
import { Prepared } from '../infra/database/prepared.js';
import type { Sql, Transaction } from '../infra/database/sql.js';
import { readableByRun } from '../projects/project-access.js';
import { type FileBody, fileNotFound } from './file-parts.js';
import { cleanName, cleanType } from '../engine/values/media-type.js';
import { discardFile, FILE_COLUMNS, stageFile, type StoredFile } from './stored-files.js';

export type NamedRun = Pick<RunScope, 'organizationId' | 'runId'>;

export interface NewFile {
  /** Any text: it is made fit to be a file's name. */
  name: string;
  /** Left out or malformed, the name decides. */
  contentType?: string;
  body: FileBody;
  /** Default `LIMITS.fileBytes`. */
  maxBytes?: number;
}

/** SQL for when a hold lapses. It leaves time for a run to begin, and for a person to start one with an upload. */
function lapseOf(holder: string): string {
  return `CASE WHEN NOT EXISTS (SELECT FROM runs WHERE id = ${holder}) THEN now() + interval '1 day' END`;
}

export function toFileValue({ id, name, mediaType, sizeBytes }: StoredFile): FileValue {
  return { storageId: id, name, contentType: mediaType, size: sizeBytes };
}

/** The run may be one that is about to start under this id. */
export async function storeRunFile(sql: Sql, { organizationId, runId }: NamedRun, file: NewFile): Promise<FileValue> {
  const staged = await stage(sql, organizationId, file);
  if (await countFor(sql, runId, staged)) return hold(sql, runId, staged);
  await discardFile(sql, staged.id);
  const message = `With this file, the run's files would be larger than ${LIMITS.runFileBytes / 2 ** 30} GiB in all.`;
  throw new Refusal('too-large', 'FILE_TOO_LARGE', message, { hint: 'Share the work among several runs.' });
}

/** For a day, the runs that this person starts can open it. */
export async function storeUpload(sql: Sql, { organizationId, personId }: Actor, file: NewFile): Promise<FileValue> {
  return hold(sql, personId, await stage(sql, organizationId, file));
}

function stage(sql: Sql, organizationId: string, file: NewFile): Promise<StoredFile> {
  const name = cleanName(file.name);
  const content = { name, mediaType: cleanType(file.contentType, name), bytes: file.body };
  return stageFile(sql, { organizationId, projectId: null }, content, file.maxBytes);
}

/** False if the run has no room for it. What comes before a run begins is bounded by the request that brings it. */
async function countFor(sql: Sql, runId: string, { sizeBytes }: StoredFile): Promise<boolean> {
  const full = await sql.row(
    `WITH run AS (SELECT id FROM runs WHERE id = $1),
     counted AS (
       INSERT INTO file_totals AS total (run_id, bytes) SELECT id, $2::bigint FROM run
       ON CONFLICT (run_id) DO UPDATE SET bytes = total.bytes + $2 WHERE total.bytes + $2 <= $3 RETURNING run_id)
     SELECT FROM run WHERE NOT EXISTS (TABLE counted)`,
    [runId, sizeBytes, LIMITS.runFileBytes],
  );
  return !full;
}

async function hold(sql: Sql, holderId: string, stored: StoredFile): Promise<FileValue> {
  await sql.rows(
    `WITH kept AS (UPDATE stored_files SET discard_at = NULL, is_held = true WHERE id = $2)
     INSERT INTO file_holds (holder_id, file_id, lapses_at) VALUES ($1::text, $2, ${lapseOf('$1')})`,
    [holderId, stored.id],
  );
  return toFileValue(stored);
}

/** SQL that is true when the run may open the file `f`: one of its own, or of a run or a project that it may read. */
function opensFor(run: RunScope): string {
  const [own, starter, automation] = [run.runId, run.startedBy ?? '', run.admittedAs].map((id) => escapeLiteral(id));
  const seesAutomation = `r.automation_id = ${automation} OR coalesce((
    SELECT bool_or(${readableByRun(run, 'installed.project_id')}) FROM automation_projects installed
    WHERE installed.automation_id = r.automation_id), true)`;
  return `f.organization_id = ${escapeLiteral(run.organizationId)} AND f.discard_at IS NULL AND CASE
    WHEN NOT f.is_held THEN ${readableByRun(run, 'f.project_id')}
    WHEN EXISTS (SELECT FROM file_holds WHERE file_id = f.id AND holder_id IN (${own}, ${starter})) THEN true
    ELSE EXISTS (
      SELECT FROM file_holds h JOIN runs r ON r.id = h.holder_id
      WHERE h.file_id = f.id AND (r.private_to IS NULL OR r.private_to = (SELECT private_to FROM runs WHERE id = ${own}))
        AND CASE WHEN r.project_id IS NULL THEN ${seesAutomation} ELSE ${readableByRun(run, 'r.project_id')} END) END`;
}

/** Those of the files that the run may open. From now on they last as long as it does, documents' files aside. */
export function takeFiles(sql: Sql, run: RunScope, storageIds: string[]): Promise<StoredFile[]> {
  return sql.rows<StoredFile>(
    `WITH found AS (SELECT * FROM stored_files f WHERE f.id = ANY ($2) AND ${opensFor(run)} ORDER BY f.id FOR SHARE),
     held AS (
       INSERT INTO file_holds (holder_id, file_id, lapses_at) SELECT $1::text, id, ${lapseOf('$1')} FROM found WHERE is_held
       ON CONFLICT DO NOTHING)
     SELECT ${FILE_COLUMNS} FROM found f`,
    [run.runId, storageIds.filter((id) => !id.includes('\0'))],
  );
}

/** A file that is out of the run's reach looks absent. */
export async function findRunFile(sql: Sql, run: RunScope, reference: FileReference): Promise<StoredFile> {
  const [file] = await takeFiles(sql, run, [reference.storageId]);
  if (!file) throw fileNotFound();
  const name = cleanName(reference.name ?? file.name);
  return { ...file, name, mediaType: cleanType(reference.contentType ?? file.mediaType, name) };
}

const PASS_FILES = new Prepared(`
  INSERT INTO file_holds (holder_id, file_id)
  SELECT $2::text, f.id FROM file_holds h JOIN stored_files f ON f.id = h.file_id
  WHERE h.holder_id = $1 AND ($3::text[] IS NULL OR f.id = ANY ($3)) AND f.discard_at IS NULL
  ORDER BY f.id FOR SHARE OF f
  ON CONFLICT DO NOTHING`);

/** Gives a run the files of another: all of them, or those named. */
export async function passFiles(sql: Sql, fromRunId: string, toRunId: string, storageIds?: string[]): Promise<void> {
  await sql.rows(PASS_FILES, [fromRunId, toRunId, storageIds ?? null]);
}

/** For runs that are deleted, or that did not start after all. */
export async function releaseFiles(tx: Transaction, runIds: string[]): Promise<void> {
  await discardUnheld(
    tx,
    await tx.rows(
      `WITH totals AS (DELETE FROM file_totals WHERE run_id = ANY ($1))
       DELETE FROM file_holds WHERE holder_id = ANY ($1) RETURNING file_id`,
      [runIds],
    ),
  );
}

export async function endLapsedHolds(tx: Transaction): Promise<void> {
  const ended = await tx.rows<{ file_id: string }>(
    `WITH due AS (
       SELECT holder_id, file_id, EXISTS (SELECT FROM runs WHERE id = holder_id) AS has_begun
       FROM file_holds WHERE lapses_at <= now() LIMIT 1000 FOR UPDATE SKIP LOCKED),
     settled AS (
       UPDATE file_holds h SET lapses_at = NULL FROM due
       WHERE (h.holder_id, h.file_id) = (due.holder_id, due.file_id) AND has_begun)
     DELETE FROM file_holds h USING due WHERE (h.holder_id, h.file_id) = (due.holder_id, due.file_id) AND NOT has_begun
     RETURNING h.file_id`,
  );
  await discardUnheld(tx, ended);
}

async function discardUnheld(tx: Transaction, holds: { file_id: string }[]): Promise<void> {
  if (holds.length === 0) return;
  const ids = holds.map((hold) => hold.file_id);
  // Waits for whoever is taking or ending another hold, so that the next statement sees it.
  await tx.rows('SELECT FROM stored_files WHERE id = ANY ($1) ORDER BY id FOR UPDATE', [ids]);
  await tx.rows(
    `UPDATE stored_files f SET discard_at = now()
     WHERE id = ANY ($1) AND NOT EXISTS (SELECT FROM file_holds WHERE file_id = f.id)`,
    [ids],
  );
}
