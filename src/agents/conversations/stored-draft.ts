import type { Draft } from '../loop/assignment.js';
import type { EventBody } from './conversations.dto.js';

/** Pieces of text that come within this time share an event. */
const PIECE_MS = 50;

/** Stores an answer's text as it comes, in order, without holding up the model's stream. */
export class StoredDraft implements Draft {
  private unsent = '';
  private isFirst = true;
  private timer?: NodeJS.Timeout;
  private stored: Promise<unknown> = Promise.resolve();

  constructor(private readonly store: (piece: EventBody) => Promise<unknown>) {}

  restart(): void {
    this.unsent = '';
    this.isFirst = true;
  }

  write(piece: string): void {
    this.unsent += piece;
    if (this.isFirst) this.flush();
    else this.timer ??= setTimeout(() => this.flush(), PIECE_MS);
  }

  async close(): Promise<void> {
    this.flush();
    await this.stored;
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.unsent === '') return;
    const piece: EventBody = { type: 'text', text: this.unsent, first: this.isFirst };
    this.unsent = '';
    this.isFirst = false;
    // A lost piece costs nothing: the whole answer follows.
    this.stored = this.stored.then(() => this.store(piece)).catch(() => undefined);
  }
}
