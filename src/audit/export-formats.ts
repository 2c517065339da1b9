import type { AuditEvent, ExportQuery } from './audit.schemas.js';

interface ExportFormat {
  mediaType: string;
  write(batches: AsyncIterable<AuditEvent[]>): AsyncIterable<string>;
}

const CSV_COLUMNS = [
  'sequence',
  'time',
  'action',
  'subjectType',
  'subjectId',
  'personId',
  'personName',
  'personEmail',
  'via',
  'metadata',
  'integrityHash',
];

async function* jsonLines(batches: AsyncIterable<AuditEvent[]>): AsyncIterable<string> {
  for await (const batch of batches) yield batch.map((event) => `${JSON.stringify(event)}\n`).join('');
}

async function* csv(batches: AsyncIterable<AuditEvent[]>): AsyncIterable<string> {
  const { stringify } = await import('csv-stringify/sync');
  const options = { columns: CSV_COLUMNS, escape_formulas: true, quoted_string: true, record_delimiter: 'windows' };
  let isFirst = true;
  for await (const batch of batches) {
    const rows = batch.map((event) => ({ ...event, time: new Date(event.createdAt).toISOString() }));
    // Without the byte order mark, Excel does not read UTF-8.
    yield stringify(rows, { ...options, header: isFirst, bom: isFirst });
    isFirst = false;
  }
}

export const EXPORT_FORMATS: Record<ExportQuery['format'], ExportFormat> = {
  jsonl: { mediaType: 'application/x-ndjson', write: jsonLines },
  csv: { mediaType: 'text/csv', write: csv },
};
