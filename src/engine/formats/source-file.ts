import { decodeInPieces, NotTextError } from '../values/charset.js';
import { essenceOf, PDF, UNKNOWN_TYPE } from '../values/media-type.js';
import { encrypted, Unreadable } from './unreadable.js';

export interface SourceFile {
  name: string;
  mediaType: string;
  bytes: Buffer;
  /** What the user says, which counts above what the file declares. */
  charset?: string;
}

/** By its first bytes, since servers and mail programs often give the wrong type. */
export function containerOf({ bytes, mediaType }: SourceFile): 'pdf' | 'zip' | 'compound' | undefined {
  const head = bytes.toString('latin1', 0, 1024);
  if (head.startsWith('PK\x03\x04')) return 'zip';
  if (head.startsWith('\xd0\xcf\x11\xe0')) return 'compound';
  const isPdf = essenceOf(mediaType) === PDF ? head.includes('%PDF-') : /^\s*%PDF-/.test(head);
  return isPdf ? 'pdf' : undefined;
}

/** Office wraps a file that has a password in the container of its older formats. */
export function compoundFault({ bytes }: SourceFile): Unreadable {
  if (bytes.includes('EncryptedPackage', 0, 'utf16le')) return encrypted();
  return new Unreadable('UNSUPPORTED', 'The file is in an old Office format. Save it as DOCX, XLSX or PPTX.');
}

const PIECE_BYTES = 256 * 1024;
const NOT_TEXT = {
  pdf: 'The file is a PDF. Read it as text.',
  zip: 'The file is a zip archive. Read a workbook as xlsx, and DOCX or PPTX as text.',
};

export function* textPieces(file: SourceFile): Generator<string> {
  const container = containerOf(file);
  if (container === 'compound') throw compoundFault(file);
  if (container) throw new Unreadable('UNSUPPORTED', NOT_TEXT[container]);
  try {
    yield* decodeInPieces(file.bytes, { contentType: file.mediaType, charset: file.charset }, PIECE_BYTES);
  } catch (error) {
    if (!(error instanceof NotTextError)) throw error;
    if (error.fault !== 'binary') {
      throw new Unreadable(
        'CHARSET_NEEDED',
        `The file ${error.message}. Say which charset it is in, or save it as UTF-8.`,
      );
    }
    const type = essenceOf(file.mediaType);
    const cause =
      type.startsWith('text/') || type === UNKNOWN_TYPE
        ? `${error.message}; if it is text, say which charset it is in`
        : `is ${type}`;
    throw new Unreadable('UNSUPPORTED', `The file ${cause}. Text, HTML, PDF, DOCX, XLSX and PPTX can be read.`);
  }
}

export function decodeFile(file: SourceFile): string {
  return [...textPieces(file)].join('');
}
