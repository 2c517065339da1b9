/** Why a value cannot leave the sandbox. */
export interface Unfit {
  problem: string;
  path: string[];
}

/** Makes the function that turns a result into JSON text. It throws an `Unfit` where JSON would change the value. */
export function createEncoder(maxNesting: number): (value: unknown) => string | undefined {
  const { getPrototypeOf, prototype: objectPrototype } = Object;
  const arrayPrototype = Array.prototype;
  const { stringify } = JSON;
  const REFUSED = Object.freeze({});

  function problemOf(value: unknown): string | undefined {
    if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
    if (typeof value === 'function' || typeof value === 'symbol') return `a ${typeof value}`;
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return undefined;
    if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'an invalid Date' : undefined;
    const kind = objectPrototype.toString.call(value).slice('[object '.length, -1);
    return kind === 'Object' ? undefined : `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`;
  }

  // Called for every member, so the common cases come first.
  function check(this: Record<string, unknown>, key: string, value: unknown): unknown {
    if (typeof value === 'number') {
      if (value - value === 0) return value;
    } else if (typeof value === 'string') {
      return value;
    } else if (typeof value === 'object' && value !== null) {
      const prototype: unknown = getPrototypeOf(value);
      if (prototype === objectPrototype || prototype === arrayPrototype) return value;
    } else if (typeof value === 'bigint') {
      return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    }
    // An invalid Date has already become null.
    if (problemOf(value === null ? this[key] : value)) throw REFUSED;
    return value;
  }

  function locate(original: unknown, path: string[], ancestors: unknown[]): Unfit | undefined {
    const { toJSON } = Object(original) as { toJSON?: unknown };
    const value: unknown = typeof toJSON === 'function' ? (toJSON.call(original) ?? original) : original;
    const problem = problemOf(value);
    if (problem) return { problem, path };
    if (typeof value !== 'object' || value === null) return undefined;
    if (ancestors.includes(value)) return { problem: 'a circular reference', path };
    if (path.length >= maxNesting) return { problem: `more than ${maxNesting} levels of nesting`, path };
    for (const [key, member] of Object.entries(value)) {
      const unfit = locate(member, [...path, key], [...ancestors, value]);
      if (unfit) return unfit;
    }
    return undefined;
  }

  return (value) => {
    if (typeof value === 'number' && value - value === 0) return `${value}`;
    try {
      return stringify(value, check);
    } catch (error) {
      if (error instanceof Error && error.message === 'out of memory') throw error;
      throw locate(value, [], []) ?? error;
    }
  };
}
