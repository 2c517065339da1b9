import { JSException, JSValueHandle } from 'quickjs-wasi';
import type { Json } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { excerptOf } from '../execution/excerpt.js';
import { findUnfit, MOST_GROWTH, TOO_LARGE } from '../values/fit.js';
import type { CallResult, Fault, Rows, Scope } from './code-runner.js';
import type { GuestOutcome } from './guest/runner.js';
import { type Engine, engineOf } from './heap.js';
import { NOT_PLAIN } from './heap-reader.js';
import type { Machine } from './machine.js';
import type { Stopwatch } from './stopwatch.js';

/** What user code is called in a stack trace. */
export const FILE_NAME = 'code';
const LINE_IN_STACK = /\bcode:(\d+)/;
const TIMEOUT: Fault = { kind: 'timeout' };
const SLOW_COPY: Fault = { kind: 'unfit', problem: 'more than can be copied in time', path: [] };

/** The calls of one function of user code: a single one, or one a row. */
export class Calls {
  /** The last result that had to be written out to tell its size. */
  measured?: { value: Json; text: string };
  private readonly results: CallResult[] = [];
  private readonly engine: Engine;
  private bytes = 0;

  constructor(
    private readonly machine: Machine,
    private readonly stopwatch: Stopwatch,
  ) {
    this.engine = engineOf(machine.vm);
  }

  /** Throws if the machine cannot be used any more. */
  run(bytecode: () => Uint8Array, scope: Scope, rows?: Rows): CallResult[] {
    const { machine, stopwatch, results } = this;
    const { vm, guest } = machine;
    machine.release();
    return vm.withScope((handles) => {
      try {
        const compiled = vm.evalBytecode(bytecode());
        const copies = (rows ? [scope, rows] : [scope]).map((part) => machine.writer.write(part));
        const next = vm.callFunction(guest.open, vm.undefined, compiled, ...copies);
        // Rows that change their input get a new copy, which needs this one's room.
        for (const copy of copies) copy.dispose();
        machine.hold(handles.escape(next));
        this.callEach(next, rows ?? { first: scope.index ?? -1, count: 1, keepGoing: false });
      } catch (error) {
        if (!(error instanceof JSException)) throw error;
        const fault = stopwatch.hasInterrupted ? this.interruption() : faultOf(error);
        // There was no memory left even to tell what went wrong.
        if (fault.kind === 'memory') throw error;
        results.push({ fault });
      }
      return results;
    });
  }

  private callEach(next: JSValueHandle, { first, count, keepGoing }: Rows): void {
    const { results, stopwatch } = this;
    while (results.length < count && this.bytes <= LIMITS.valueBytes && stopwatch.startCall(first + results.length)) {
      const result = this.callOnce(next);
      results.push(result);
      if (stopwatch.hasInterrupted || (result.fault && (!keepGoing || result.fault.kind === 'memory'))) return;
    }
  }

  // A handle for each row would cost more than most rows' code, so this works on the engine's addresses.
  private callOnce(next: JSValueHandle): CallResult {
    const { vm, guest, reader, writer } = this.machine;
    const { engine } = this;
    const address = vm._getExports().qjs_call(next.ptr, vm.undefined.ptr, 0, 0);
    const hasThrown = engine.qjs_is_exception(address);
    // The engine made an exception of that, and would keep the half of a value that nothing can free.
    if (writer.wasCutShort) throw new RangeError('out of memory');
    if (hasThrown || this.stopwatch.hasInterrupted) {
      engine.qjs_free_value(address);
      const error = hasThrown ? vm.getException() : undefined;
      return error && !this.stopwatch.hasInterrupted ? this.ask(guest.threw, error) : { fault: this.interruption() };
    }
    this.stopwatch.endCall();
    const value = reader.read(address);
    if (value === NOT_PLAIN) {
      this.stopwatch.enter(false);
      return this.ask(guest.returned, new JSValueHandle(vm, address));
    }
    engine.qjs_free_value(address);
    if (value === undefined) return {};
    this.bytes += reader.bytes;
    if (reader.bytes * MOST_GROWTH <= LIMITS.valueBytes) return { value };
    this.measured = { value, text: JSON.stringify(value) };
    return Buffer.byteLength(this.measured.text) > LIMITS.valueBytes
      ? { fault: { kind: 'unfit', ...TOO_LARGE } }
      : { value };
  }

  /** Lets the sandbox say how a call ended, and frees what the call returned or threw. */
  private ask(question: JSValueHandle, subject: JSValueHandle): CallResult {
    const { vm } = this.machine;
    const answer = vm.callFunction(question, vm.undefined, subject).consume((text) => text.toString());
    subject.dispose();
    this.bytes += answer.length;
    const { value, thrown, unfit = findUnfit(value ?? null) } = JSON.parse(answer) as GuestOutcome;
    if (thrown) return { fault: faultOf(thrown) };
    return unfit ? { fault: { kind: 'unfit', ...unfit } } : { value };
  }

  private interruption(): Fault {
    return this.stopwatch.inUserCode ? TIMEOUT : SLOW_COPY;
  }
}

export function faultOf({ name, message, stack }: { name: string; message: string; stack?: string }): Fault {
  if (message === 'out of memory' || (name === 'Error' && message === 'null')) return { kind: 'memory' };
  const line = LINE_IN_STACK.exec(stack ?? '')?.[1];
  return {
    kind: 'thrown',
    name: name.slice(0, 100),
    message: excerptOf(message, 2000),
    line: line ? Number(line) : undefined,
  };
}
