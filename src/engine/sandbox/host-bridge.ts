import { CompileFlags, EvalFlags, type HostFunction, type JSValueHandle, type QuickJS } from 'quickjs-wasi';
import { callbackUrl } from './callback-address.js';
import type { Scope } from './code-runner.js';
import type { WebRequest } from './guest/bridge.js';
import { createConsole } from './guest/console.js';
import { createCrypto, createTextCoding } from './guest/bytes.js';
import { createStructuredClone } from './guest/structured-clone.js';
import { createUrls } from './guest/urls.js';
import type { HeapReader } from './heap-reader.js';
import type { HeapWriter } from './heap-writer.js';
import { answerLocaleRequest, compareText } from './locale-host.js';
import { WebHost } from './web-host.js';

/** What a machine asks of the job that it runs. */
export interface MachineHooks {
  now(): number;
  seed(index: number): number[];
  /** Of the calls under way. */
  scope(): Scope;
  uuid(salt: string): string;
  /** Without a line, it only asks whether one would be kept. */
  log(line?: string): boolean;
  mark(): void;
  isOverLimit(): boolean;
}

/** Globals that are built in a job that uses them, so that the image stays small. Each with its names. */
export const LATE_GLOBALS = [
  [createUrls, ['URL', 'URLSearchParams']],
  [createTextCoding, ['TextEncoder', 'TextDecoder']],
  [createCrypto, ['crypto']],
  [createStructuredClone, ['structuredClone']],
  [createConsole, ['console']],
] as const;

export const BRIDGE_NAMES = [
  'locale',
  'compare',
  'parseDate',
  'callbackUrl',
  'seed',
  'scope',
  'load',
  'web',
  'uuid',
  'log',
] as const;

const lateBytecode: Uint8Array[] = [];

/** The host's side of one machine's `Bridge`. */
export class HostBridge {
  readonly functions: Record<(typeof BRIDGE_NAMES)[number], HostFunction>;
  private lastAnswer?: JSValueHandle;
  private readonly web = new WebHost();

  constructor(
    private readonly vm: QuickJS,
    reader: HeapReader,
    writer: HeapWriter,
    hooks: MachineHooks,
  ) {
    const text = (handle?: JSValueHandle): string => {
      const read = handle && reader.readText(handle.ptr);
      return read ?? handle?.toString() ?? '';
    };
    this.functions = {
      locale: (request) => this.answer(vm.newString(answerLocaleRequest(text(request)))),
      compare: (settings, left, right) =>
        this.answer(vm.newNumber(compareText(text(settings), text(left), text(right)))),
      parseDate: (date) => this.answer(vm.newNumber(Date.parse(text(date)))),
      callbackUrl: (base, secret, key) =>
        this.answer(vm.newString(callbackUrl({ base: text(base), secret: text(secret) }, text(key)))),
      seed: (index) => this.answer(writer.write(hooks.seed(index?.toNumber() ?? 0))),
      scope: () => this.answer(writer.write(hooks.scope())),
      load: (position) => this.answer(this.load(position?.toNumber() ?? 0)),
      web: (request, bytes) => {
        const reply = this.web.answer(JSON.parse(text(request)) as WebRequest, bytes?.toUint8Array());
        return this.answer(typeof reply === 'string' ? vm.newString(reply) : vm.newUint8Array(reply));
      },
      uuid: (salt) => this.answer(vm.newString(hooks.uuid(text(salt)))),
      log: (line) => (hooks.log(line && text(line)) ? vm.true : vm.false),
    };
  }

  /** The machine was rewound. */
  forget(): void {
    this.lastAnswer = undefined;
    this.web.forget();
  }

  dropAnswer(): void {
    this.lastAnswer?.dispose();
    this.lastAnswer = undefined;
  }

  /** The engine takes its own reference to a result, so ours is dropped when the next one is made. */
  private answer(handle: JSValueHandle): JSValueHandle {
    this.dropAnswer();
    return (this.lastAnswer = handle);
  }

  private load(position: number): JSValueHandle {
    const source = `(${String(LATE_GLOBALS[position]?.[0])})`;
    lateBytecode[position] ??= this.vm.compile(source, 'sandbox', EvalFlags.STRICT, CompileFlags.STRIP_SOURCE);
    return this.vm.evalBytecode(lateBytecode[position]);
  }
}
