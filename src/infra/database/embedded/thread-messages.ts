/** Bytes of one connection, in either direction. Without `bytes`, the connection has ended. */
export interface Packet {
  id: number;
  bytes?: Uint8Array;
}

export type ToThread = Packet | 'close';
export type FromThread = Packet | 'ready' | { crashed: string };

/** Posting a Buffer would copy the whole pool that it is a slice of. */
export function packet(id: number, bytes: Uint8Array): [Packet, ArrayBuffer[]] {
  const own = new Uint8Array(bytes);
  return [{ id, bytes: own }, [own.buffer]];
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
