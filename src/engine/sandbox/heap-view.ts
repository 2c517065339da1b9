import type { QuickJS } from 'quickjs-wasi';
import { type Engine, engineOf } from './heap.js';

/** A machine's memory, as words and as bytes. */
export abstract class HeapView {
  protected readonly engine: Engine;
  protected readonly context: number;
  protected words = new Int32Array(0);
  protected buffer = Buffer.alloc(0);

  constructor(vm: QuickJS) {
    this.engine = engineOf(vm);
    this.context = this.engine.qjs_get_context_ptr();
  }

  /** A view has no length once the memory has grown. */
  protected followGrowth(): void {
    if (this.words.length > 0) return;
    this.words = new Int32Array(this.engine.memory.buffer);
    this.buffer = Buffer.from(this.engine.memory.buffer);
  }

  protected word(at: number): number {
    return this.words[at] as number;
  }
}
