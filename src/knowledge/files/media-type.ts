import { lookup } from 'mime-types';

export const PDF = 'application/pdf';
export const DOCX = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document';
export const UNKNOWN_TYPE = 'application/octet-stream';

const WELL_FORMED = /^[\w.+-]{1,100}\/[\w.+-]{1,100}$/;

/** Without its parameters. */
export function essenceOf(mediaType: string): string {
  return mediaType.replace(/;.*/s, '').trim().toLowerCase();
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
