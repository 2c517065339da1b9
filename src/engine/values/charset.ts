import { createRequire } from 'node:module';
import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { parse as parseContentType } from 'content-type';
import type sniffHtml from 'html-encoding-sniffer';

export interface TextSource {
  /** The Content-Type that came with the bytes. */
  contentType?: string;
  /** What the user says, which counts above what the sender says. */
  charset?: string;
}

/** Bytes that are not text. The message completes "The file …"; each door adds how to give it a charset. */
export class NotTextError extends Error {
  constructor(
    readonly fault: 'binary' | 'wrong-charset' | 'unknown-charset',
    message: string,
  ) {
    super(message);
  }
}

const BINARY_TYPE = /^(?!.*\+xml$)(image|audio|video|font)\/|^application\/(pdf|g?zip|vnd\.openxmlformats.*)$/;
const XML_DECLARATION = /^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']/;
const HEAD_BYTES = 1024;
/** Making one takes longer than reading a small answer. It keeps no state between whole texts. */
const WHOLE_UTF8 = new TextDecoder('utf-8', { fatal: true });
const load = createRequire(import.meta.url);

/** The standard name of a charset, or undefined for a label that names none which can be read. */
export function knownCharset(label: string | undefined): string | undefined {
  const name = label ? normalizeEncoding(label) : null;
  return name === null || name === 'replacement' ? undefined : name;
}

/** The charset that Content-Type names, or else the one that an XML or HTML document declares. */
export function declaredCharset(bytes: Uint8Array, contentType = ''): string | undefined {
  const { type, parameters } = parseContentType(contentType);
  // Some servers add their default charset to every answer, images too.
  if (BINARY_TYPE.test(type)) return undefined;
  if (parameters.charset) return parameters.charset;
  const head = Buffer.from(bytes.subarray(0, HEAD_BYTES));
  const inXml = XML_DECLARATION.exec(head.toString('latin1'))?.[1];
  // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
  if (inXml) return /^utf-?16/i.test(inXml) ? undefined : inXml;
  if (type !== 'text/html') return undefined;
  const inHtml = (load('html-encoding-sniffer') as typeof sniffHtml)(head, { defaultEncoding: 'none' });
  return inHtml === 'none' ? undefined : inHtml;
}

/** Reads bytes by their byte order mark, else by the charset that is given or declared, else as UTF-8. Never guesses. */
export function decodeText(bytes: Uint8Array, source: TextSource = {}): string {
  const [text = ''] = decodeInPieces(bytes, source, Infinity);
  return text;
}

/** The same, for a file that is too large to be one string. */
export function* decodeInPieces(
  bytes: Uint8Array,
  { contentType, charset }: TextSource,
  pieceBytes: number,
): Generator<string> {
  const label = charset ?? declaredCharset(bytes, contentType);
  // Senders name charsets that do not exist, such as `utf8mb4`, which counts as naming none.
  const named = knownCharset(label);
  const encoding = getBOMEncoding(bytes) ?? named ?? 'utf-8';
  // Node 20's own TextDecoder reads windows-1252 as ISO 8859-1, and so loses € and curly quotes.
  const isShared = encoding === 'utf-8' && pieceBytes >= bytes.length;
  const decoder = isShared ? WHOLE_UTF8 : new TextDecoder(encoding, { fatal: true });
  for (let at = 0; at < bytes.length; at += pieceBytes) {
    let text: string;
    try {
      text = decoder.decode(bytes.subarray(at, at + pieceBytes), { stream: at + pieceBytes < bytes.length });
    } catch {
      if (BINARY_TYPE.test(parseContentType(contentType ?? '').type)) throw binary();
      if (!named && charset === undefined && bytes.includes(0)) throw binary();
      if (label === undefined || named) throw new NotTextError('wrong-charset', `is not text in ${encoding}`);
      throw unknownCharset(label);
    }
    // Any bytes can be read in a one-byte charset, and UTF-16 often as UTF-8. A NUL gives both away.
    if (charset === undefined && named !== 'utf-8' && text.includes('\0')) throw binary();
    if (charset !== undefined && !named && text.includes('\0')) throw unknownCharset(charset);
    yield text;
  }
}

function unknownCharset(label: string): NotTextError {
  return new NotTextError('unknown-charset', `is in the unknown charset ${JSON.stringify(label.slice(0, 40))}`);
}

function binary(): NotTextError {
  return new NotTextError('binary', 'is binary data, or UTF-16 without a byte order mark');
}
