/** The little of PostgreSQL's wire protocol that sharing one session takes. */

export const MESSAGE = {
  parse: 'P'.charCodeAt(0),
  query: 'Q'.charCodeAt(0),
  sync: 'S'.charCodeAt(0),
  flush: 'H'.charCodeAt(0),
  terminate: 'X'.charCodeAt(0),
  notification: 'A'.charCodeAt(0),
  readyForQuery: 'Z'.charCodeAt(0),
  closeComplete: '3'.charCodeAt(0),
} as const;

const HEADER_BYTES = 5;

function frame(type: string, body: string): Buffer {
  const message = Buffer.from(`${type}\0\0\0\0${body}`);
  message.writeInt32BE(message.length - 1, 1);
  return message;
}

export const simpleQuery = (sql: string): Buffer => frame('Q', `${sql}\0`);
export const closeStatement = (name: string): Buffer => frame('C', `S${name}\0`);

/** AuthenticationOk, then ReadyForQuery. */
export const GREETING: Buffer = Buffer.concat([frame('R', '\0\0\0\0'), frame('Z', 'I')]);

export function isIdle(readyForQuery: Buffer): boolean {
  return readyForQuery[HEADER_BYTES] === 'I'.charCodeAt(0);
}

/** The zero-terminated string that starts `offset` bytes into a message's body. */
export function textAt(message: Buffer, offset = 0): string {
  const start = HEADER_BYTES + offset;
  return message.toString('utf8', start, message.indexOf(0, start));
}

/** Cuts a byte stream into whole messages. */
export class MessageReader {
  private chunks: Buffer[] = [];
  private size = 0;
  private needed = HEADER_BYTES;

  read(chunk: Buffer): Buffer[] {
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size < this.needed) return [];
    let rest = this.chunks.length === 1 ? chunk : Buffer.concat(this.chunks);
    const messages: Buffer[] = [];
    for (;;) {
      this.needed = rest.length < HEADER_BYTES ? HEADER_BYTES : 1 + rest.readInt32BE(1);
      if (rest.length < this.needed) break;
      messages.push(rest.subarray(0, this.needed));
      rest = rest.subarray(this.needed);
    }
    this.chunks = rest.length > 0 ? [rest] : [];
    this.size = rest.length;
    return messages;
  }
}
