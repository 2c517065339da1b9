import type { Rows, Scope } from '../code-runner.js';
import type { Bridge } from './bridge.js';
import type { Unfit } from './encoder.js';

type Members = Record<string, unknown>;
type Compiled = (input: unknown, nodes: unknown, item: unknown, index: unknown, output: unknown) => unknown;

/** A call that gave no value: it threw, returned undefined (neither field), or returned what cannot leave. */
export interface GuestProblem {
  row: number;
  thrown?: { name: string; message: string; stack?: string };
  unfit?: Unfit;
}

export interface GuestRunner {
  /** Takes a `Scope` and perhaps `Rows`, as JSON. */
  run(compiled: Compiled, maxBytes: number, scopeText: string, rowsText?: string): string;
  /** The answer so far, after the host interrupted `run`. */
  collect(): string;
}

/**
 * Makes the function that calls user code, once or for many rows. It answers `[values, problems]` as JSON.
 * `mark` tells the host that user code begins or ends, and is above zero once a loop has had its share of time.
 */
export function createRunner(bridge: Bridge, encode: (value: unknown) => string | undefined): GuestRunner {
  // Reading the monotonic clock is ten times cheaper than calling a host function.
  const mark = performance.now.bind(performance);
  let values: string[] = [];
  let problems: GuestProblem[] = [];
  let currentIndex = 0;
  let random: [number, number, number, number] | undefined;
  let changed = false;

  // The sfc32 generator, seeded anew for each call.
  Math.random = () => {
    const [a, b, c, d] = random ?? (JSON.parse(bridge.seed(currentIndex)) as [number, number, number, number]);
    const result = (a + b + d) | 0;
    random = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + result) | 0, (d + 1) | 0];
    return (result >>> 0) / 2 ** 32;
  };

  // Rows share one copy of what they all read. It is parsed again only after a row has changed it.
  const noteChanges = Object.create(null) as Members;
  for (const trap of ['defineProperty', 'deleteProperty', 'setPrototypeOf', 'preventExtensions'] as const) {
    noteChanges[trap] = (...args: unknown[]): unknown => {
      changed = true;
      return Reflect.apply(Reflect[trap], undefined, args);
    };
  }
  // Left to itself, the engine refuses to set the length of a watched list.
  noteChanges.set = (target: object, key: string, value: unknown, receiver: object): boolean => {
    changed = true;
    const isInherited = Object.getPrototypeOf(receiver) !== Object.getPrototypeOf(target);
    return Reflect.set(target, key, value, isInherited ? receiver : target);
  };
  function watch(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    const members = value as Members;
    for (const key of Object.keys(members)) members[key] = watch(members[key]);
    return new Proxy(value, noteChanges);
  }

  function describe(error: unknown): GuestProblem['thrown'] {
    try {
      if (error instanceof Error)
        return { name: `${error.name}`, message: `${error.message}`, stack: `${error.stack}` };
      // The engine throws null when it cannot even make the error.
      if (error === null) return { name: 'InternalError', message: 'out of memory' };
      return { name: 'Error', message: typeof error === 'string' ? error : `${JSON.stringify(error)}` };
    } catch {
      return { name: 'Error', message: 'a value that cannot be shown was thrown' };
    }
  }

  function collect(): string {
    const answer = `[[${values.join()}],${JSON.stringify(problems)}]`;
    values = [];
    problems = [];
    return answer;
  }

  function run(compiled: Compiled, maxBytes: number, scopeText: string, rowsText = '{}'): string {
    const { count = 1, first, items, inputs, keepGoing } = JSON.parse(rowsText) as Partial<Rows>;
    let scope: Scope = {};
    changed = true;
    let bytes = 0;
    for (let row = 0; row < count; row++) {
      if (changed) {
        scope = JSON.parse(scopeText) as Scope;
        if (count > 1) scope = { input: watch(scope.input), nodes: watch(scope.nodes) } as Scope;
        changed = false;
      }
      const index = first === undefined ? scope.index : first + row;
      const rowInput = inputs ? Object.assign(inputs[row] as Members, scope.input) : scope.input;
      currentIndex = index ?? 0;
      random = undefined;
      let text: string | undefined;
      let giveWay: number | undefined;
      mark();
      try {
        const result = compiled(rowInput, scope.nodes, items ? items[row] : scope.item, index, scope.output);
        giveWay = mark();
        text = encode(result);
        if (text === undefined) problems.push({ row });
      } catch (error) {
        const isUnfit = giveWay !== undefined && Array.isArray((error as Unfit | null)?.path);
        problems.push(isUnfit ? { row, unfit: error as Unfit } : { row, thrown: describe(error) });
        giveWay ??= mark();
        if (!keepGoing || problems.at(-1)?.thrown?.message === 'out of memory') giveWay = 1;
      }
      text ??= 'null';
      if (text.length > maxBytes) {
        problems.push({ row, unfit: { problem: `more than ${maxBytes / 2 ** 20} MiB`, path: [] } });
        text = 'null';
      }
      values.push(text);
      bytes += text.length;
      if (giveWay > 0 || bytes > maxBytes) break;
    }
    return collect();
  }

  return { run, collect };
}
