// What `file.read` and `file.create` ask of a reading program. Each format's library is loaded when it is needed.
import type { Json } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { parseJson, UnfitValueError } from '../../common/parse-json.js';
import { readDocument } from '../formats/document-text.js';
import { withoutJoins } from '../formats/hyphenation.js';
import type { PackedTable } from '../formats/packed-table.js';
import { containerOf, decodeFile, type SourceFile } from '../formats/source-file.js';
import type { TableOptions } from '../formats/table.js';
import { Unreadable } from '../formats/unreadable.js';
import { type GivenRow, type TableFormat, writeTable } from '../formats/write-table.js';

type ValueFormat = 'text' | 'json' | 'xml' | 'base64';
export type ReadOptions = Omit<TableOptions, 'as'> & { as: TableOptions['as'] | ValueFormat };

/** A table, or the JSON of `{value}`. */
export async function readAs(file: SourceFile, options: ReadOptions): Promise<string | PackedTable> {
  const { as } = options;
  if (as === 'csv' || as === 'xlsx') return (await import('../formats/table.js')).readTable(file, { ...options, as });
  // Not even indented text shrinks by more.
  if (!containerOf(file) && file.bytes.length > 8 * LIMITS.valueBytes) throw tooLarge(as);
  const json = JSON.stringify({ value: await readValue(file, as) });
  if (Buffer.byteLength(json) > LIMITS.valueBytes) throw tooLarge(as);
  return json;
}

async function readValue(file: SourceFile, as: ValueFormat): Promise<Json> {
  if (as === 'base64') return file.bytes.toString('base64');
  if (as === 'xml') return (await import('../formats/xml.js')).readXml(file);
  if (as === 'text') return containerOf(file) ? readText(file) : decodeFile(file);
  const text = decodeFile(file);
  if (text.trim() === '') throw new Unreadable('EMPTY', 'The file is empty, and so holds no JSON.');
  try {
    return parseJson(text, LIMITS.nesting - 1);
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof UnfitValueError)
      throw new Unreadable('CORRUPT', `${error.message}.`);
    throw error;
  }
}

export async function readText(file: SourceFile): Promise<string> {
  return withoutJoins((await readDocument(file)).text);
}

export interface InspectedPdf {
  pages: number;
  /** Empty for a scan. */
  text: string;
}

export async function inspectPdf(file: SourceFile): Promise<InspectedPdf> {
  const pages = await (await import('../formats/pdf.js')).countPages(file.bytes);
  const text = await readText(file).catch((error: unknown) => {
    if (error instanceof Unreadable && ['SCANNED', 'EMPTY'].includes(error.fault)) return '';
    throw error;
  });
  return { pages, text };
}

export function writeRows(
  _none: SourceFile,
  { rows, format }: { rows: GivenRow[]; format: TableFormat },
): Promise<Uint8Array> {
  return writeTable(rows, format);
}

function tooLarge(as: ValueFormat): Unreadable {
  const cause = `As ${as} the file is larger than a value may be (${LIMITS.valueBytes} bytes). Only tables are read in pages.`;
  return new Unreadable('TOO_LARGE', cause);
}
