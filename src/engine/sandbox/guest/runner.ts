import type { Json } from '../../../common/json.js';
import type { Rows, Scope } from '../code-runner.js';
import type { Bridge } from './bridge.js';
import type { Unfit } from './encoder.js';

type Members = Record<string, unknown>;
type Compiled = (...names: unknown[]) => unknown;

/** How a call ended. It has no field if the call returned undefined. */
export interface GuestOutcome {
  value?: Json;
  thrown?: { name: string; message: string; stack?: string };
  unfit?: Unfit;
}

export interface GuestRunner {
  /** Each call of the answer runs the user's code for the next row. */
  open(compiled: Compiled, scope: Scope, rows?: Rows): () => unknown;
  /** The `GuestOutcome`, as JSON, of a call that returned this. */
  returned(result: unknown): string;
  /** The same, of a call that threw this. */
  threw(error: unknown): string;
}

/** Makes the functions through which the host calls user code, once or for many rows. */
export function createRunner(
  bridge: Bridge,
  encode: (value: unknown) => string | undefined,
  maxBytes: number,
): GuestRunner {
  // Reading the monotonic clock tells the host that user code pauses or goes on.
  const mark = performance.now.bind(performance);
  let index: number | undefined;
  let random: [number, number, number, number] | undefined;
  let changed = false;

  // The sfc32 generator, seeded anew for each call.
  Math.random = () => {
    const [a, b, c, d] = random ?? bridge.seed(index ?? 0);
    const result = (a + b + d) | 0;
    random = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + result) | 0, (d + 1) | 0];
    return (result >>> 0) / 2 ** 32;
  };

  // Rows share one copy of what they all read. It is copied again only after a row has changed it.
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

  function describe(error: unknown): GuestOutcome['thrown'] {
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

  function threw(error: unknown): string {
    return JSON.stringify({ thrown: describe(error) });
  }

  function returned(result: unknown): string {
    try {
      const text = encode(result);
      if (text === undefined) return '{}';
      if (text.length <= maxBytes) return `{"value":${text}}`;
      return JSON.stringify({ unfit: { problem: `more than ${maxBytes / 2 ** 20} MiB`, path: [] } });
    } catch (error) {
      return Array.isArray((error as Unfit | null)?.path) ? JSON.stringify({ unfit: error }) : threw(error);
    }
  }

  function prepare(scope: Scope, isShared: boolean): Scope {
    changed = false;
    const { run, callbacks } = scope;
    if (run && callbacks) {
      const value = (key: unknown = ''): string => {
        if (typeof key !== 'string' && typeof key !== 'number')
          throw new TypeError("A callback's key is a text or a number.");
        return bridge.callbackUrl(callbacks.base, callbacks.secret, `${key}`);
      };
      Object.defineProperty(run, 'callbackUrl', { value });
    }
    if (isShared) for (const name of Object.keys(scope)) (scope as Members)[name] = watch((scope as Members)[name]);
    return scope;
  }

  function open(compiled: Compiled, scope: Scope, rows?: Rows): () => unknown {
    const { count = 1, first, items, inputs } = rows ?? ({} as Partial<Rows>);
    // Looking these up for each row would take as long as most rows' code.
    let { input, nodes, item, output, previous, vars, run } = prepare(scope, count > 1);
    if (first === undefined) {
      return () => {
        index = scope.index;
        random = undefined;
        return compiled(input, nodes, item, index, output, previous, vars, run);
      };
    }
    const sharesInput = Object.keys(input ?? {}).length > 0;
    let next = 0;
    return () => {
      if (changed) {
        mark();
        ({ input, nodes, item, output, previous, vars, run } = prepare(bridge.scope(), true));
        mark();
      }
      const row = next++;
      random = undefined;
      return compiled(
        inputs ? (sharesInput ? Object.assign(inputs[row] as Members, input) : inputs[row]) : input,
        nodes,
        items ? items[row] : item,
        (index = first + row),
        output,
        previous,
        vars,
        run,
      );
    };
  }

  return { open, returned, threw };
}
