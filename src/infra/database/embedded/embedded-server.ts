import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { Worker } from 'node:worker_threads';
import { asBuffer, type FromThread, packet } from './thread-messages.js';

/** What the `pg` driver uses of a socket, with the database thread at the other end. */
class ThreadSocket extends Duplex {
  /** Given with the first bytes, which are the start-up message. */
  private id?: number;

  constructor(
    private readonly thread: Worker,
    private readonly register: (socket: ThreadSocket) => number,
  ) {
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

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    this.id ??= this.register(this);
    this.thread.postMessage(...packet(this.id, Buffer.concat(chunks.map(({ chunk }) => chunk))));
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (this.id) this.thread.postMessage({ id: this.id });
    done(error);
  }
}

/** PostgreSQL in a thread of this process. */
export class EmbeddedServer {
  private readonly sockets = new Map<number, ThreadSocket>();
  private lastId = 0;

  private constructor(private readonly thread: Worker) {
    thread.on('message', (message: FromThread) => {
      if (message === 'ready') return;
      const socket = this.sockets.get(message.id);
      if (message.bytes) return void socket?.push(asBuffer(message.bytes));
      this.sockets.delete(message.id);
      socket?.destroy();
    });
  }

  static async start(directory: string): Promise<EmbeddedServer> {
    const thread = new Worker(new URL('thread.js', import.meta.url), { workerData: directory });
    await once(thread, 'message');
    return new EmbeddedServer(thread);
  }

  createSocket(): Duplex {
    return new ThreadSocket(this.thread, (socket) => {
      this.sockets.set(++this.lastId, socket);
      return this.lastId;
    });
  }

  async close(): Promise<void> {
    this.thread.postMessage('close');
    await once(this.thread, 'exit');
  }
}
