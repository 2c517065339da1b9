import { closeStatement, GREETING, isIdle, MESSAGE, MessageReader, simpleQuery, textAt } from './wire.js';

const IDLE_IN_TRANSACTION_MS = 15_000;
const LISTEN = /^\s*(?:--.*\n\s*)*(UN)?LISTEN\s+"?([\w*]+)/i;
const PROCESS_ID_BYTES = 4;

export interface Peer {
  send(bytes: Buffer): void;
  drop(): void;
}

class Connection {
  readonly reader = new MessageReader();
  readonly channels = new Set<string>();
  unfinished: Buffer[] = [];

  constructor(readonly peer: Peer) {}
}

interface Request {
  connection: Connection;
  messages: Buffer[];
}

/**
 * Serves many connections from the embedded database's one session. A connection has the session to itself from its
 * first message until it is idle again, so transactions never interleave. Only LISTEN is kept per connection.
 */
export class SharedSession {
  private readonly connections = new Map<number, Connection>();
  private waiting: Request[] = [];
  private owner?: Connection;
  private busy = false;
  private idleTimer?: NodeJS.Timeout;

  constructor(private readonly execute: (bytes: Buffer) => Promise<Buffer>) {}

  /** Answers a connection's start-up message. */
  open(id: number, peer: Peer): void {
    this.connections.set(id, new Connection(peer));
    peer.send(GREETING);
  }

  receive(id: number, bytes: Buffer): void {
    const connection = this.connections.get(id);
    if (!connection) return;
    for (const message of connection.reader.read(bytes)) {
      const type = message[0];
      if (type === MESSAGE.terminate) return this.close(id);
      connection.unfinished.push(message);
      if (type === MESSAGE.query || type === MESSAGE.sync || type === MESSAGE.flush) {
        this.waiting.push({ connection, messages: connection.unfinished });
        connection.unfinished = [];
      }
    }
    void this.serve();
  }

  close(id: number): void {
    const connection = this.connections.get(id);
    if (!connection) return;
    this.connections.delete(id);
    connection.peer.drop();
    this.waiting = this.waiting.filter((request) => request.connection !== connection);
    if (this.owner === connection) this.waiting.push({ connection, messages: [simpleQuery('ROLLBACK')] });
    void this.serve();
  }

  private async serve(): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    for (let request = this.next(); request; request = this.next()) await this.answer(request);
    this.busy = false;
  }

  private next(): Request | undefined {
    const index = this.waiting.findIndex(({ connection }) => !this.owner || connection === this.owner);
    return index < 0 ? undefined : this.waiting.splice(index, 1)[0];
  }

  private async answer({ connection, messages }: Request): Promise<void> {
    clearTimeout(this.idleTimer);
    this.owner = connection;
    const output = await this.execute(Buffer.concat(messages.flatMap((message) => adapt(connection, message))));
    const reply: Buffer[] = [];
    for (const message of new MessageReader().read(output)) {
      if (message[0] === MESSAGE.notification) this.notify(message);
      else if (message[0] !== MESSAGE.closeComplete) reply.push(message);
      if (message[0] === MESSAGE.readyForQuery && isIdle(message)) this.owner = undefined;
    }
    connection.peer.send(Buffer.concat(reply));
    if (this.owner) this.idleTimer = setTimeout(() => this.evict(connection), IDLE_IN_TRANSACTION_MS).unref();
  }

  private notify(message: Buffer): void {
    const channel = textAt(message, PROCESS_ID_BYTES);
    for (const { channels, peer } of this.connections.values()) if (channels.has(channel)) peer.send(message);
  }

  private evict(stalled: Connection): void {
    for (const [id, connection] of this.connections) if (connection === stalled) this.close(id);
  }
}

/** Rewrites a message that would disturb the other connections. */
function adapt(connection: Connection, message: Buffer): Buffer[] {
  if (message[0] === MESSAGE.parse) {
    // Each connection prepares a named statement for itself; a name always stands for the same text.
    const name = textAt(message);
    return name ? [closeStatement(name), message] : [message];
  }
  const [, unlisten, channel] = (message[0] === MESSAGE.query && LISTEN.exec(textAt(message))) || [];
  if (!channel) return [message];
  if (!unlisten) connection.channels.add(channel);
  else if (channel === '*') connection.channels.clear();
  else connection.channels.delete(channel);
  return [unlisten ? simpleQuery('') : message];
}
