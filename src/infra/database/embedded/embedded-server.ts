import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { StartError } from '../../start-error.js';
import { log } from '../../telemetry/log.js';
import { asBuffer, type FromThread, type Packet, packet } from './thread-messages.js';

const RESTART_PAUSE_MS = 2000;

interface Link {
  thread: Worker;
  id: number;
}

/** What the `pg` driver uses of a socket, with the database thread at the other end. */
class ThreadSocket extends Duplex {
  /** Given with the first bytes, which are the start-up message. */
  private link?: Link;

  constructor(private readonly register: (socket: ThreadSocket) => Link | Error) {
    super({ allowHalfOpen: false });
  }

  connect(): void {
    process.nextTick(() => this.emit('connect'));
  }

  setNoDelay(): void {}
  setKeepAlive(): void {}
  ref(): void {}
  unref(): void {}
  override _read(): void {}

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error) => void): void {
    const link = this.link ?? this.register(this);
    if (link instanceof Error) return done(link);
    this.link = link;
    link.thread.postMessage(...packet(link.id, Buffer.concat(chunks.map(({ chunk }) => chunk))));
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.link?.thread.postMessage({ id: this.link.id });
    done(error);
  }
}

/** PostgreSQL in a thread of this process. If it crashes, as on a full disk, it is started again until it stays up. */
export class EmbeddedServer {
  private readonly sockets = new Map<number, ThreadSocket>();
  private lastId = 0;
  /** Absent while it is down. */
  private thread?: Worker;
  private crashCause = '';
  private restarting?: Promise<void>;
  private isClosed = false;

  private constructor(private readonly directory: string) {}

  static async start(directory: string): Promise<EmbeddedServer> {
    const server = new EmbeddedServer(directory);
    if (await server.launch()) return server;
    throw new StartError(`The embedded database in ${directory} cannot be used: ${server.crashCause}.`);
  }

  createSocket(): Duplex {
    return new ThreadSocket((socket) => {
      if (!this.thread) return this.outage();
      this.sockets.set(++this.lastId, socket);
      return { thread: this.thread, id: this.lastId };
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.restarting;
    if (!this.thread) return;
    this.thread.postMessage('close');
    await once(this.thread, 'exit');
  }

  /** Whether it came up. */
  private launch(): Promise<boolean> {
    const thread = new Worker(new URL('thread.js', import.meta.url), { workerData: this.directory });
    return new Promise((resolve) => {
      thread.on('message', (message: FromThread) => {
        if (message === 'ready') {
          this.thread = thread;
          resolve(true);
        } else if ('crashed' in message) this.crashCause = message.crashed;
        else this.deliver(message);
      });
      thread.on('error', (error: Error) => (this.crashCause = error.message));
      thread.on('exit', () => {
        resolve(false);
        if (this.thread !== thread) return;
        this.thread = undefined;
        if (!this.isClosed) this.restarting = this.restart();
      });
    });
  }

  private deliver({ id, bytes }: Packet): void {
    const socket = this.sockets.get(id);
    if (bytes) return void socket?.push(asBuffer(bytes));
    this.sockets.delete(id);
    socket?.destroy();
  }

  private async restart(): Promise<void> {
    log.error({ cause: this.crashCause }, 'The embedded database stopped, and is being started again');
    for (const socket of this.sockets.values()) socket.destroy(this.outage());
    this.sockets.clear();
    while (!this.isClosed && !(await this.launch())) await sleep(RESTART_PAUSE_MS);
    if (this.thread) log.info('The embedded database is running again');
  }

  /** With the code that a PostgreSQL server would give. */
  private outage(): Error {
    const code = this.crashCause.includes('No space left') ? '53100' : '57P03';
    return Object.assign(new Error(`The embedded database is down: ${this.crashCause}`), { code });
  }
}
