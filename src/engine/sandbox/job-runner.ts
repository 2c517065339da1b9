import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { CompileFlags, EvalFlags, JSException, type QuickJS } from 'quickjs-wasi';
import type { Json } from '../../common/json.js';
import { Calls, faultOf, FILE_NAME } from './calls.js';
import type { CallResult, Code, CodeRunner, Rows, Scope } from './code-runner.js';
import type { MachineHooks } from './host-bridge.js';
import type { Job } from './parcel.js';
import type { Machine, Template } from './machine.js';
import { Machines } from './machines.js';
import { PULSE, type StuckCall } from './pulse.js';
import { isFull, type StepLog } from './step-log.js';
import { Stopwatch } from './stopwatch.js';

interface JobSettings extends Job {
  pulse: Int32Array;
}

const TRAPS = new Set(['RangeError', 'RuntimeError']);

/** A call left its machine unusable. The job runs again on a new one. */
class Crash {
  constructor(readonly call: StuckCall) {}
}

/** Runs one thread's jobs, each on a clean machine. */
export class JobRunner implements CodeRunner {
  private readonly stopwatch = new Stopwatch();
  private readonly machines: Machines;
  private readonly bytecode = new LRUCache<string, Uint8Array>({
    maxSize: 8 << 20,
    sizeCalculation: (bytes, body) => bytes.length + body.length,
  });
  private machine?: Machine;
  private settings?: JobSettings;
  private scope: Scope = {};
  private seedLabel: unknown[] = [];
  private hasRunCode = false;
  private measured?: Calls['measured'];
  private logged?: { code: number; log: StepLog };

  private readonly hooks: MachineHooks = {
    now: () => this.settings?.fixedNow ?? Date.now(),
    mark: () => this.stopwatch.enter(!this.stopwatch.inUserCode),
    isOverLimit: () => this.stopwatch.isOverLimit(),
    seed: (index) => {
      const isRepeatable = this.settings?.fixedNow !== undefined;
      const label = JSON.stringify([this.seedLabel, index]);
      const bytes = isRepeatable ? createHash('sha256').update(label).digest() : randomBytes(16);
      return [0, 4, 8, 12].map((offset) => bytes.readInt32LE(offset));
    },
    scope: () => this.scope,
    uuid: (salt) => (this.settings?.fixedNow === undefined ? randomUUID() : uuidFrom(salt)),
    log: (text) => this.addToLog(text),
  };

  constructor(template: Template) {
    this.machines = new Machines(template, this.hooks);
  }

  async runJob<Result>(settings: JobSettings, job: (runner: CodeRunner) => Result): Promise<Result> {
    const { pulse, kind, text, attached = {} } = settings;
    const attachedLength = Object.values(attached).reduce((sum, { length }) => sum + length, 0);
    this.machine = await this.machines.take(kind, attachedLength);
    this.settings = settings;
    this.stopwatch.startJob(pulse, text.length + attachedLength);
    let crash: Crash | undefined;
    try {
      return job(this);
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      crash = error;
    } finally {
      if (this.hasRunCode) this.machines.giveBack(this.machine, kind, crash !== undefined);
      this.hasRunCode = false;
      this.machine = this.settings = this.measured = this.logged = undefined;
    }
    return this.runJob({ ...settings, stuck: [...(settings.stuck ?? []), crash.call] }, job);
  }

  textOf(value: Json): string | undefined {
    return this.measured?.value === value ? this.measured.text : undefined;
  }

  keepLog({ id }: Code, log: StepLog): void {
    this.logged = { code: id, log };
  }

  shouldGiveWay(): boolean {
    return this.stopwatch.shouldGiveWay();
  }

  run(code: Code, scope: Scope, rows?: Rows, pass = 0): CallResult[] {
    const { stuck = [], pulse } = this.settings as JobSettings;
    const first = rows?.first ?? scope.index ?? -1;
    for (const { code: id, index, fault } of stuck) {
      if (id !== code.id || index < first) continue;
      if (index === first) return [{ fault }];
      if (rows) rows = { ...rows, count: Math.min(rows.count, index - first) };
    }
    this.hasRunCode = true;
    this.scope = scope;
    this.seedLabel = scope.frame ? [code.id, pass, scope.frame] : [code.id, pass];
    this.stopwatch.startCalls(code.id, first, code.limitMs);
    try {
      const machine = this.machine as Machine;
      const calls = new Calls(machine, this.stopwatch);
      const results = calls.run(() => this.compile(machine.vm, code.body), scope, rows);
      this.measured = calls.measured;
      // Cycles that the failed call left behind would take the next one's memory.
      if (results.at(-1)?.fault?.kind === 'memory') machine.collectGarbage();
      return results;
    } catch (error) {
      const isTrap = error instanceof Error && TRAPS.has(error.name);
      if (!isTrap && !(error instanceof JSException)) throw error;
      throw new Crash({ code: code.id, index: pulse[PULSE.index] ?? first, fault: faultOf(error) });
    } finally {
      this.scope = {};
      this.stopwatch.stopCalls();
    }
  }

  private addToLog(text?: string): boolean {
    const { pulse } = this.settings as JobSettings;
    // A loop of slow built-ins seldom reaches the engine's own check, and its log would be lost with its thread.
    if (this.stopwatch.isOverLimit()) throw new Error('interrupted');
    if (!this.logged || this.logged.code !== pulse[PULSE.code]) return false;
    const { log } = this.logged;
    if (log.dropped || isFull(log)) {
      log.dropped = (log.dropped ?? 0) + 1;
      return false;
    }
    const index = pulse[PULSE.index] as number;
    if (text !== undefined) log.lines.push({ text: text.toWellFormed(), item: index < 0 ? undefined : index });
    return true;
  }

  private compile(vm: QuickJS, body: string): Uint8Array {
    let bytes = this.bytecode.get(body);
    if (!bytes) {
      // The inner block lets code declare names such as `item` itself.
      const source = `(function (input, nodes, item, index, output, previous, vars, run) {{${body}\n}})`;
      bytes = vm.compile(source, FILE_NAME, EvalFlags.STRICT, CompileFlags.STRIP_SOURCE);
      this.bytecode.set(body, bytes);
    }
    return bytes;
  }
}

function uuidFrom(salt: string): string {
  const hex = createHash('sha256').update(salt).digest('hex');
  return hex.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}
