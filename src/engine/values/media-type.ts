import { lookup } from 'mime-types';
import { Refusal } from '../../common/refusal.js';
import { declaredCharset, knownCharset } from './charset.js';

export const PDF = 'application/pdf';
const DOCX = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document';
export const UNKNOWN_TYPE = 'application/octet-stream';

const WELL_FORMED = /^[\w.+-]{1,100}\/[\w.+-]{1,100}$/;

/** Without its parameters. */
export function essenceOf(mediaType: string): string {
  return mediaType.replace(/;.*/s, '').trim().toLowerCase();
}

/** A file's charset is kept in its media type. */
export function withCharset(mediaType: string, label: string | undefined): string {
  if (label === undefined || [PDF, DOCX].includes(mediaType)) return mediaType;
  const charset = knownCharset(label);
  if (charset) return `${essenceOf(mediaType)}; charset=${charset}`;
  throw new Refusal('invalid', 'UNSUPPORTED_CHARSET', 'The charset is unknown.', {
    hint: 'Name one such as windows-1252 or shift_jis.',
  });
}

/** Text that a run wrote is stored in UTF-8, whatever its type or its own markup says. */
export function typeOfRunText(bytes: Buffer, mediaType: string): string {
  return declaredCharset(bytes, mediaType) ? withCharset(mediaType, 'utf-8') : mediaType;
}

/** What the bytes show themselves to be; for text, which shows nothing, what the sender or else the name says. */
export async function findMediaType(bytes: Buffer, name: string, declared = ''): Promise<string> {
  const { fileTypeFromBuffer } = await import('file-type');
  const shown = await fileTypeFromBuffer(bytes).catch(() => undefined);
  // Two or three letters make some signatures, so a text that begins with "BM" or "MZ" would pass for a binary file.
  const isCertain = shown && (shown.mime === PDF || (shown.ext !== 'xml' && looksBinary(bytes)));
  if (isCertain) return shown.mime;
  const isDeclared = WELL_FORMED.test(essenceOf(declared)) && essenceOf(declared) !== UNKNOWN_TYPE;
  return isDeclared ? declared : lookup(name) || 'text/plain';
}

function looksBinary(bytes: Buffer): boolean {
  const isUtf16 = ['fffe', 'feff'].includes(bytes.toString('hex', 0, 2));
  return !isUtf16 && bytes.subarray(0, 4096).includes(0);
}

const NAME_LENGTH = 255;

/** A name without folders, control characters or marks that reverse its direction. A long one keeps its end. */
export function cleanName(given: string): string {
  const last = given.slice(Math.max(given.lastIndexOf('/'), given.lastIndexOf('\\')) + 1);
  const name = last
    .replaceAll(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, ' ')
    .slice(-NAME_LENGTH)
    .toWellFormed()
    .trim();
  return /^\.*$/.test(name) ? 'file' : name;
}

/** A media type that is safe in a header: the given one, or else the one that the name suggests. */
export function cleanType(given: string | undefined, name: string): string {
  if (given === undefined || !WELL_FORMED.test(essenceOf(given))) return lookup(name) || UNKNOWN_TYPE;
  return /^[ -~]{1,255}$/.test(given) ? given.trim() : essenceOf(given);
}
