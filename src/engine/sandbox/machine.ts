import { CompileFlags, type JSValueHandle, QuickJS, type QuickJSOptions, type Snapshot } from 'quickjs-wasi';
import { LIMITS } from '../../common/limits.js';
import { installDates } from './guest/dates.js';
import { createEncoder } from './guest/encoder.js';
import { installIntl } from './guest/intl.js';
import { installLateGlobals } from './guest/late-globals.js';
import { freezeAll, lockDown } from './guest/lockdown.js';
import { createRunner, type GuestRunner } from './guest/runner.js';
import { checkHeapLayout } from './heap-check.js';
import { HeapReader } from './heap-reader.js';
import { HeapWriter } from './heap-writer.js';
import { BRIDGE_NAMES, HostBridge, LATE_GLOBALS, type MachineHooks } from './host-bridge.js';

/** A locked-down context, from which any number of machines start. */
export interface Template {
  wasm: object;
  memoryMiB: number;
  snapshot: Snapshot;
  runnerToken: number;
}

interface Memory {
  buffer: ArrayBuffer;
}

const MONOTONIC_CLOCK = 1;
const STACK_BYTES = 512 * 1024;

/** The allocator keeps notes at the end of the memory. */
const TAIL_BYTES = 4096;

const IDLE: MachineHooks = {
  now: Date.now,
  seed: () => [],
  scope: () => ({}),
  uuid: () => '',
  log: () => false,
  mark: () => {},
  isOverLimit: () => false,
};

const SET_UP = `'use strict'; (${BRIDGE_NAMES.join()}) => {
  const bridge = { ${BRIDGE_NAMES.join()} };
  const freezeAll = ${freezeAll.toString()};
  (${installDates.toString()})(bridge);
  (${installIntl.toString()})(bridge);
  (${installLateGlobals.toString()})(bridge, ${JSON.stringify(LATE_GLOBALS.map(([, names]) => names))}, freezeAll);
  const runner = (${createRunner.toString()})(bridge, (${createEncoder.toString()})(${LIMITS.nesting}), ${LIMITS.valueBytes});
  (${lockDown.toString()})(freezeAll);
  return runner;
}`;

export async function createTemplate(memoryMiB: number, wasm: object): Promise<Template> {
  const vm = await QuickJS.create(optionsOf({ wasm, memoryMiB }, IDLE, () => {}));
  const { functions } = new HostBridge(vm, new HeapReader(vm), new HeapWriter(vm), IDLE);
  const bridge = BRIDGE_NAMES.map((name) => vm.newFunction(name, functions[name]));
  const setUp = vm.evalBytecode(vm.compile(SET_UP, 'sandbox', 0, CompileFlags.STRIP_SOURCE));
  const runnerToken = vm.exportHandle(vm.callFunction(setUp, vm.undefined, ...bridge));
  setUp.dispose();
  vm.runGC();
  const snapshot = vm.snapshot();
  checkHeapLayout(vm);
  return { wasm, memoryMiB, snapshot, runnerToken };
}

/** One WebAssembly instance, whose memory is overwritten with a clean image after each job. */
export class Machine {
  readonly guest: Record<keyof GuestRunner, JSValueHandle>;
  readonly reader: HeapReader;
  readonly writer: HeapWriter;
  private readonly size: number;
  /** Below this lies the C stack, which holds nothing between calls. */
  private readonly imageStart: number;
  /** Between these two parts of the clean heap lies the spare memory, which is all zeros. */
  private readonly image: Uint8Array;
  private readonly tail: Uint8Array;
  private readonly bridge: HostBridge;
  private held?: JSValueHandle;

  private constructor(
    readonly vm: QuickJS,
    private readonly memory: Memory,
    template: Template,
    readonly spareBytes: number,
    hooks: MachineHooks,
  ) {
    const runner = vm.importHandle(template.runnerToken);
    this.guest = { open: runner.getProp('open'), returned: runner.getProp('returned'), threw: runner.getProp('threw') };
    this.reader = new HeapReader(vm);
    this.writer = new HeapWriter(vm);
    this.bridge = new HostBridge(vm, this.reader, this.writer, hooks);
    for (const name of BRIDGE_NAMES) vm.registerHostCallback(name, this.bridge.functions[name]);
    // These handles are made on first use, and have to be part of the image.
    for (const name of ['global', 'undefined', 'null', 'true', 'false']) Reflect.get(vm, name);
    this.imageStart = template.snapshot.stackPointer;
    const usedBytes = this.heap().length;
    const engine = vm._getExports();
    engine.wasm_free(engine.wasm_malloc(spareBytes));
    // No cycles are collected while a value that fits is built, but they are before they can fill the machine.
    vm.gcThreshold = vm.getAllocatedSize() + Math.min(spareBytes, template.memoryMiB * 2 ** 20) * 0.75;
    this.size = memory.buffer.byteLength;
    this.image = this.heap().slice(0, usedBytes);
    this.tail = this.heap().slice(-TAIL_BYTES);
  }

  /** A job that stays within `spareBytes` leaves the machine fit for the next one. */
  static async start(template: Template, spareBytes: number, hooks: MachineHooks): Promise<Machine> {
    let memory: Memory | undefined;
    const vm = await QuickJS.restore(
      template.snapshot,
      optionsOf(template, hooks, (found) => (memory = found)),
    );
    return new Machine(vm, memory as Memory, template, spareBytes, hooks);
  }

  get grownBytes(): number {
    return this.memory.buffer.byteLength - this.size;
  }

  /** Keeps a value until `release`. A rewind mostly comes first, and spares freeing it part by part. */
  hold(handle: JSValueHandle): void {
    this.held = handle;
  }

  release(): void {
    this.held?.dispose();
    this.held = undefined;
    this.bridge.dropAnswer();
  }

  collectGarbage(): void {
    this.release();
    this.vm.runGC();
  }

  /** False if the memory grew: it cannot shrink, so the machine has to be replaced. */
  rewind(): boolean {
    if (this.grownBytes > 0) return false;
    this.bridge.forget();
    this.reader.forgetKeys();
    this.writer.forgetShapes();
    this.held = undefined;
    const heap = this.heap();
    heap.set(this.image);
    heap.fill(0, this.image.length);
    heap.set(this.tail, heap.length - TAIL_BYTES);
    return true;
  }

  /** The engine's static data and its heap. */
  heap(): Uint8Array {
    return new Uint8Array(this.memory.buffer, this.imageStart);
  }
}

function optionsOf(
  { wasm, memoryMiB }: Pick<Template, 'wasm' | 'memoryMiB'>,
  hooks: MachineHooks,
  found: (memory: Memory) => void,
): QuickJSOptions {
  return {
    wasm,
    memoryLimit: memoryMiB * 2 ** 20,
    maxStackSize: STACK_BYTES,
    timezoneOffset: 0,
    interruptHandler: () => hooks.isOverLimit(),
    wasi: (memory: Memory) => {
      found(memory);
      let view = new DataView(new ArrayBuffer(0));
      let bytes = new Uint8Array(0);
      return {
        clock_time_get(clock: number, _precision: bigint, pointer: number): number {
          // A view has no length once the memory has grown.
          if (bytes.length === 0) {
            view = new DataView(memory.buffer);
            bytes = new Uint8Array(memory.buffer);
          }
          if (clock === MONOTONIC_CLOCK) hooks.mark();
          view.setBigInt64(pointer, clock === MONOTONIC_CLOCK ? 0n : BigInt(hooks.now()) * 1_000_000n, true);
          return 0;
        },
      };
    },
  };
}
