import { setImmediate } from 'node:timers/promises';

/** A computation that yields wherever it may be paused. */
export type Pausable<Result> = Generator<void, Result, void>;

const SLICE_MS = 5;

export function finish<Result>(computation: Pausable<Result>): Result {
  let step = computation.next();
  while (!step.done) step = computation.next();
  return step.value;
}

/** A computation that is done once, however many ask for it, and whether at one go or in slices. */
export class SlicedWork<Result extends object> {
  result?: Result;
  private slicing?: Promise<Result>;

  constructor(private readonly computation: Pausable<Result>) {}

  /** As a part of another computation. */
  *join(): Pausable<Result> {
    while (!this.result) yield this.advance();
    return this.result;
  }

  atOnce(): Result {
    return this.result ?? finish(this.join());
  }

  /** Lets the event loop turn meanwhile. */
  inSlices(): Promise<Result> {
    return (this.slicing ??= this.slice());
  }

  private async slice(): Promise<Result> {
    let sliceEnd = performance.now() + SLICE_MS;
    while (!this.result) {
      this.advance();
      if (performance.now() < sliceEnd) continue;
      await setImmediate();
      sliceEnd = performance.now() + SLICE_MS;
    }
    return this.result;
  }

  private advance(): void {
    const step = this.computation.next();
    if (!step.done) return;
    // A generator that has thrown is done, and has no value.
    if (!step.value) throw new Error('This computation has failed before.');
    this.result = step.value;
  }
}

/** Gives the same work for the same object, for as long as that lives. */
export function oncePerObject<Key extends object, Result extends object>(
  compute: (key: Key) => Pausable<Result>,
): (key: Key) => SlicedWork<Result> {
  const known = new WeakMap<Key, SlicedWork<Result>>();
  return (key) => {
    let work = known.get(key);
    if (!work) known.set(key, (work = new SlicedWork(compute(key))));
    return work;
  };
}
