import { setImmediate, setTimeout } from 'node:timers/promises';
import { describe, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { execute } from '../../src/engine/execution/execute.js';
import { MemoryJournal } from '../../src/engine/execution/memory-journal.js';
import { Sandbox } from '../../src/engine/sandbox/sandbox.js';
import { Turns } from '../../src/engine/sandbox/turns.js';
import {
  catalog,
  compile,
  documentOf,
  expectAsInNode,
  run,
  sandbox,
  send,
  startMachine,
  transform,
} from './execution-support.ts';

const runCode = (code: string, input = {}, host = {}) => run(documentOf([transform('a', code)]), input, host);
const valueOf = async (expression: string) => {
  const { output, error } = await runCode(`return [${expression}]`);
  return error ? error.message : (output as any)[0];
};

describe('isolation', () => {
  test('nothing of the host is in reach', async () => {
    const names = ['process', 'require', 'fetch', 'setTimeout', 'performance', 'WebAssembly'];
    expect(await valueOf(`[${names.map((name) => `typeof ${name}`).join()}]`)).toEqual(names.map(() => 'undefined'));
  });

  test.each([
    'eval("1")',
    'new Function("return 1")',
    '(() => {}).constructor("1")',
    '(async () => {}).constructor("1")',
    '(function* () {}).constructor("1")',
  ])('%s is refused', async (expression) => expect(await valueOf(expression)).toContain('Text cannot be run as code'));

  test.each([
    'globalThis.shared = 1',
    'Array.prototype.map = null',
    'Object.prototype.shared = 1',
    'Object.prototype.toString = null',
    'JSON.stringify = null',
    'Error.prepareStackTrace = () => 1',
    'Object.getPrototypeOf([].values()).next = null',
    'Object.getPrototypeOf([].values().map((x) => x)).next = null',
    'Intl.NumberFormat.prototype.shared = 1',
    'URL.prototype.shared = 1',
    'globalThis.URL = 1',
    'Object.getPrototypeOf(new URLSearchParams().keys()).shared = 1',
    'crypto.hash = null',
    'console.log.shared = 1',
    'Object.prototype.hasOwnProperty.shared = 1',
  ])('%s cannot change what the next node sees', async (statement) => {
    expect((await runCode(`${statement}; return 1`)).error?.message).toContain('TypeError');
  });

  test('ordinary code works beside the frozen built-ins', async () => {
    const { output } = await runCode(`
      class Late extends Error { constructor() { super(); this.name = 'Late'; this.message = 'too late'; } }
      const counts = {};
      for (const word of ['constructor', 'toString', 'valueOf']) counts[word] = 1;
      function Point() {}
      Point.prototype.toString = () => 'point';
      const item = 3, error = new TypeError('x');
      error.name = 'Mine';
      return [String(new Late()), counts, String(new Point()), item, error.name, Point instanceof Function];`);
    expect(output).toEqual(['Late: too late', { constructor: 1, toString: 1, valueOf: 1 }, 'point', 3, 'Mine', true]);
  });

  test('nodes and items change only their own copies', async () => {
    const change = 'const list = nodes.a.output.list; const seen = list.map((x) => x.n).join();';
    const { output } = await run(
      documentOf(
        [
          transform('a', 'return { list: [{ n: 2 }, { n: 1 }] }'),
          transform('b', `${change} list.sort((x, y) => x.n - y.n).push({ n: 9 }); return list.length`),
          transform(
            'c',
            `${change} const before = input.rows.length; [() => list.push({ n: 7 }), () => list[0].n++, () => list.sort((x, y) => x.n - y.n), () => delete list[0].n, () => input.rows.pop(), () => (input.rows = []), () => Object.freeze(list), () => (list.length = 0), () => list.push(1)][item](); return seen + before`,
            {
              forEach: '{{ [0, 1, 2, 3, 4, 5, 6, 7, 8] }}',
              input: { rows: '{{ nodes.a.output.list }}' },
            },
          ),
        ],
        ['{{ nodes.a.output.list }}', '{{ nodes.b.output }}', '{{ nodes.c.output }}'],
      ),
    );
    expect(output).toEqual([[{ n: 2 }, { n: 1 }], 3, Array(9).fill('2,12')]);
  });

  test.each([128 << 10, 2 << 20])(
    'a machine with %i spare bytes is rewound byte for byte, or says that it cannot be',
    async (spare) => {
      const machine = await startMachine(spare);
      machine.rewind();
      const image = Buffer.from(machine.heap());
      machine.vm.evalCode(
        'let kept = Array.from({ length: 200 }, (_, i) => ({ i, text: i.toLocaleString() + Math.random() }))',
      );
      machine.vm.evalCode(`let filled = new Uint8Array(${spare / 2}).fill(7)`);
      expect(image.equals(machine.heap())).toBe(false);
      expect(machine.rewind()).toBe(true);
      expect(image.equals(machine.heap())).toBe(true);
      expect(machine.vm.evalCode('typeof kept').toString()).toBe('undefined');
      machine.vm.evalCode('new ArrayBuffer(4 << 20)');
      expect(machine.rewind()).toBe(false);
    },
  );
});

describe('values', () => {
  test.each([
    ['{ a: [1, NaN] }', 'NaN at /0/a/1'],
    ['{ a: -1 / 0 }', '-Infinity at /0/a'],
    ['{ f() {} }', 'a function at /0/f'],
    ['{ s: Symbol() }', 'a symbol at /0/s'],
    ['new Map()', 'a Map at /0'],
    ['{ s: new Set() }', 'a Set at /0/s'],
    ['Promise.resolve(1)', 'a Promise at /0'],
    ['new Date("never")', 'an invalid Date at /0'],
    ['((o) => (o.self = o))({})', 'a circular reference at /0/self'],
    ['Array(100).fill().reduce((inner) => [inner], 1)', 'more than 100 levels'],
    ['Array(50000).fill().reduce((inner) => [inner], 1)', 'more than 100 levels'],
    ['"x".repeat(8 << 20)', 'more than 8 MiB'],
    ['"€".repeat(3 << 20)', 'more than 8 MiB'],
  ])('%s is refused', async (expression, problem) => expect(await valueOf(expression)).toContain(problem));

  test('dates, big integers and undefined follow their rules', async () => {
    expect(
      await valueOf('{ d: new Date(0), small: 5n, big: 2n ** 64n, gone: undefined, list: [undefined] }'),
    ).toStrictEqual({
      d: '1970-01-01T00:00:00.000Z',
      small: 5,
      big: '18446744073709551616',
      list: [null],
    });
  });

  test('any JSON passes unchanged', async () => {
    const document = documentOf([transform('a', 'return input', { input: { v: '{{ [input.v][0] }}' } })]);
    const passes = async (v: unknown) => {
      const text = JSON.stringify({ v });
      expect(JSON.stringify((await run(document, JSON.parse(text))).output)).toBe(text);
    };
    await passes(JSON.parse('{"__proto__":{"a":1},"constructor":"x\\u0000y\\ud800\\u2028"}'));
    await fc.assert(fc.asyncProperty(fc.jsonValue({ stringUnit: 'binary' }), passes), { seed: 1, numRuns: 200 });
  });
});

describe('limits', () => {
  test.each([
    ['while (true) try { while (true); } catch {}', 'CODE_TIMEOUT', 'timed out'],
    ['return /^(a+)+$/.test("a".repeat(50) + "!")', 'CODE_TIMEOUT', 'timed out'],
    ['const all = []; for (;;) all.push(new Uint8Array(1 << 20))', 'CODE_FAILED', 'out of memory'],
    ['const f = (n) => f(n + 1) + 1; return f(0)', 'CODE_FAILED', 'call stack'],
    ['return JSON.parse("[".repeat(1e6))', 'CODE_FAILED', 'call stack'],
  ])('%s fails its node, and the next one runs', async (code, reason, text) => {
    const { output, journal } = await run(
      documentOf([
        transform('a', code, { onError: 'continue', timeoutMs: reason === 'CODE_TIMEOUT' ? 100 : undefined }),
        transform('b', 'return 2'),
      ]),
    );
    expect(JSON.parse(journal.get('a')!).failure).toMatchObject({ reason, message: expect.stringContaining(text) });
    expect(output).toBe(2);
  });

  test('the watchdog ends a built-in that never yields, and only its item fails', async () => {
    const code = 'return item ?  "a".repeat(4e6).indexOf("a".repeat(2e6) + "b") : index';
    const { output, journal } = await run(
      documentOf([transform('a', code, { forEach: '{{ [0, 1, 0] }}', onItemError: 'continue', timeoutMs: 100 })]),
    );
    expect(output).toEqual([0, null, 2]);
    expect(journal.get('a')).toContain('CODE_TIMEOUT');
  });

  test('an item that runs out of memory leaves all of it to the next', async () => {
    const code = 'const all = []; all.push(all); while (all.length < item) all.push(new Uint8Array(1 << 20)); return 1';
    const loop = transform('a', code, { forEach: '{{ [1000, 40, 1000, 40] }}', onItemError: 'continue' });
    expect((await run(documentOf([loop]))).output).toEqual([null, 1, null, 1]);
  });

  test('an item may take a value that nests as deep as any other', async () => {
    const input = { deep: '{{ Array(99).fill(0).reduce((inner) => [inner], item) }}' };
    const loop = transform('a', 'return input.deep.flat(99)[0]', { forEach: '{{ [1, 2] }}', input });
    expect((await run(documentOf([loop]))).output).toEqual([1, 2]);
  });

  test('each item has its own time limit', async () => {
    const code = 'const end = Date.now() + 300; while (Date.now() < end); return index';
    expect(
      (await run(documentOf([transform('a', code, { forEach: '{{ [1, 2, 3, 4] }}', timeoutMs: 600 })]))).output,
    ).toEqual([0, 1, 2, 3]);
  });
});

describe('long code', () => {
  const endless = documentOf([transform('a', 'for (;;);', { timeoutMs: 30_000 })]);
  const runIn = (own: Sandbox, document: any, stopRequested: () => any = () => undefined) => {
    const host = { overlap: true, stopRequested, journal: new MemoryJournal(), call: undefined };
    return execute({ program: compile(document), input: {}, host, sandbox: own, catalog });
  };

  test.each(['a.name.localeCompare(b.name)', 'collator.compare(a.name, b.name)', 'new Date(a.at) - new Date(b.at)'])(
    '50,000 rows are sorted by %s with default settings',
    async (order) => {
      const code = `const collator = new Intl.Collator('de');
      const rows = Array.from({ length: 50000 }, (_, i) => (i * 7919) % 50000).map((n) => ({
        n, name: 'Müller ' + (1e5 + n), at: new Date(1e12 + n * 1e6).toISOString() }));
      return rows.sort((a, b) => ${order}).every(({ n }, at) => n === at)`;
      const { output, error } = await runCode(code);
      expect(error ?? output).toBe(true);
    },
  );

  test('a timeout names the limit, and how to raise it', async () => {
    const { error } = await run(documentOf([transform('a', 'for (;;);', { timeoutMs: 50 })]));
    expect(error).toMatchObject({
      message: expect.stringContaining('50 ms'),
      hint: expect.stringMatching(/`timeoutMs`, up to 30000/),
    });
  });

  test('long runs leave a thread to small ones, and a cancel ends those that run and those that wait', async () => {
    const own = new Sandbox({ threads: 2 });
    let stop: string | undefined;
    const long = [1, 2, 3].map(() => runIn(own, endless, () => stop));
    while (own.busyMs === 0) await setTimeout(20);
    expect((await runIn(own, documentOf([transform('a', 'return 1')]))).output).toBe(1);
    stop = 'cancelled';
    expect((await Promise.all(long)).map(({ stoppedBy }) => stoppedBy)).toEqual(Array(3).fill('cancelled'));
    await own.close();
  });

  test('a run that found the long lane full is begun again, and ends', async () => {
    const own = new Sandbox({ threads: 2 });
    const code = 'const end = Date.now() + 1800; while (Date.now() < end); return 1';
    const runs = await Promise.all([1, 2].map(() => runIn(own, documentOf([transform('a', code)]))));
    expect(runs.map(({ output }) => output)).toEqual([1, 1]);
    await own.close();
  });

  test.each(['for (;;);', '"a".repeat(4e6).indexOf("a".repeat(2e6) + "b")'])(
    'closing the sandbox ends %s',
    async (code) => {
      const own = new Sandbox({ threads: 1 });
      const isStopAsked = jest.fn();
      const ending = runIn(own, documentOf([transform('a', code, { timeoutMs: 30_000 })]), isStopAsked).catch(String);
      while (isStopAsked.mock.calls.length < 2) await setTimeout(20);
      await own.close();
      expect(await ending).toContain('The sandbox is closed');
    },
  );
});

describe('clock, chance and locale', () => {
  const code = 'return [Date.now(), new Date().toISOString(), Math.random(), Math.random()]';

  test('a fixed clock makes a run repeatable', async () => {
    const [first, second] = [
      await runCode(code, {}, { fixedNow: 86_400_000 }),
      await runCode(code, {}, { fixedNow: 86_400_000 }),
    ];
    expect(first.output).toEqual(second.output);
    expect(first.output).toEqual([86_400_000, '1970-01-02T00:00:00.000Z', expect.any(Number), expect.any(Number)]);
    expect(first.output![2]).not.toBe(first.output![3]);
  });

  test('live runs see the real clock and fresh numbers', async () => {
    const before = Date.now();
    const [first, second] = [(await runCode(code)).output!, (await runCode(code)).output!];
    expect(first[0]).toBeGreaterThanOrEqual(before);
    expect(first[2]).not.toBe(second[2]);
  });

  test.each([
    '(1234567.891).toLocaleString("de-CH", { style: "currency", currency: "CHF" })',
    '(10n ** 20n).toLocaleString("en-IN")',
    '[1, NaN, -0].map(new Intl.NumberFormat("fr").format)',
    'Intl.NumberFormat("en", { notation: "compact" }).formatToParts(12345)',
    'new Intl.DateTimeFormat("ja", { dateStyle: "full", timeZone: "Asia/Tokyo" }).formatRange(new Date(0), 1e10)',
    'new Date(1e12).toLocaleString("en-US", { timeZone: "America/New_York" })',
    'new Date(1e12).toLocaleDateString("de", { timeZone: "UTC" })',
    'new Date(1e12).toLocaleTimeString("en-GB", { timeZone: "UTC", hour12: true })',
    '["z", "ä", "a10", "a2"].sort(new Intl.Collator("sv", { numeric: true }).compare)',
    '["b", "Ä", "a"].sort((a, b) => a.localeCompare(b, "de"))',
    '["a10", "a2"].sort((a, b) => a.localeCompare(b, undefined, { numeric: true }))',
    '"I".toLocaleLowerCase("tr") + [1000, null].toLocaleString("de")',
    'new Intl.PluralRules("en", { type: "ordinal" }).select(22)',
    'new Intl.RelativeTimeFormat("es", { numeric: "auto" }).format(-1, "day")',
    'new Intl.ListFormat("en").format(new Set(["a", "b", "c"]))',
    'new Intl.DisplayNames("fr", { type: "region" }).of("DE")',
    '[...new Intl.Segmenter("en", { granularity: "word" }).segment("Hi 👩‍👩‍👧")]',
    '[new Intl.Locale("zh-TW").maximize().script, String(new Intl.Locale("en", { region: "GB" }))]',
    '[Intl.getCanonicalLocales("EN-us"), Intl.Collator.supportedLocalesOf(["de"]), Object.getOwnPropertyNames(Intl).sort()]',
    '(() => { try { "a".localeCompare("b", "not a locale") } catch (error) { return error.name } })()',
  ])("%s gives Node's result", async (expression) => {
    const { runInNewContext } = await import('node:vm');
    expect(await valueOf(expression)).toEqual(JSON.parse(runInNewContext(`JSON.stringify(${expression})`)));
  });

  test('dates are read from text as Node reads them', async () => {
    const oneOf = fc.constantFrom<string[]>;
    const texts = fc
      .tuple(
        oneOf(
          '2027-03-04',
          '2027-3-4',
          '2027-02-30',
          '2027/03/04',
          '03/04/27',
          '4 Mar 2027',
          'Thu, March 4, 2027',
          '2027-03',
          '+002027-03-04',
          '20270304',
          '13.04.2027',
        ),
        oneOf('T', ' ', 't', ', ', ''),
        oneOf('', '09:05', '09:05:06', '9:05:06.7', '09:05:06.123456', '24:00:00', '12:05 AM', '23:59:60'),
        oneOf('', 'Z', '-05:00', ' -05:00', '+0530', '+02', ' GMT+2', ' UTC', ' EST', ' CET', ' +0100 (CET)'),
      )
      .map((parts) => parts.join(''));
    const cases = ['2027-03-04 09:05:06-05:00', '', ...fc.sample(texts, { seed: 4, numRuns: 1500 })];
    await expectAsInNode('return [given, +new Date(given), Date.parse(given), +new Date([given])].join()', cases);
  });

  test('dates are built, changed and written as Node does it', async () => {
    const part = fc.oneof(
      fc.integer({ min: -40, max: 120 }),
      fc.constantFrom(2027, -2027, 1.9, -0.5, 1e5, 1e12, null, '7'),
    );
    const fields = [
      'FullYear',
      'Month',
      'Date',
      'Hours',
      'Minutes',
      'Seconds',
      'Milliseconds',
      'UTCDate',
      'Year',
      'Time',
    ];
    const cases = fc.tuple(
      fc.array(part, { minLength: 2, maxLength: 7 }),
      fc.constantFrom(...fields),
      fc.array(part, { maxLength: 3 }),
    );
    await expectAsInNode(
      `const [parts, field, values] = given, date = new Date(...parts), built = +date;
       date['set' + field](...values);
       return [JSON.stringify(given), built, Date.UTC(...parts), date['get' + field](), date.getDay(), date.toJSON(),
         date, date.toUTCString(), date.toDateString(), date.toTimeString(), +new Date(date)].join(' | ')`,
      fc.sample(cases, { seed: 4, numRuns: 1500 }),
    );
    await expectAsInNode(
      `class Due extends Date {}
       return [new Due(given) instanceof Due, +new Due(given), new Date(0).constructor === Date, Date.name, Date.length,
         typeof Date(), +new Date({ valueOf: () => 5 }), +new Date(null), String(new Date(undefined))]`,
      ['2027-03-04 09:05:06-05:00'],
    );
  });

  test('the defaults are en-US and UTC', async () => {
    expect(
      await valueOf(
        '[new Date(0).toLocaleDateString(), new Date(0).getHours(), Intl.DateTimeFormat().resolvedOptions().timeZone]',
      ),
    ).toEqual(['1/1/1970', 0, 'UTC']);
  });
});

test("a call's expressions are computed in order over many messages, up to the first that fails", async () => {
  const numbers = Array.from({ length: 1200 }, (_, index) => index);
  const document = documentOf([
    send(
      'a',
      numbers.map((index) => `{{ input.bad === ${index} ? input.no.such : ${index} }}`),
    ),
  ]);
  expect((await run(document)).calls[0].input.body).toEqual(numbers);
  const { error, calls } = await run(document, { bad: 700 });
  expect([error.failure.at.pointer, calls]).toEqual(['/nodes/0/input/body/700', []]);
});

describe('turns', () => {
  test("an owner's run does not wait behind another's backlog", async () => {
    const finished: string[] = [];
    const runAs = async (owner: string) => {
      const program = compile(documentOf([transform('a', 'return 1;')]));
      const host = { overlap: true, stopRequested: () => undefined, journal: new MemoryJournal(), call: undefined };
      const { status } = await execute({ program, input: {}, host, sandbox: sandbox.shareOf(owner), catalog });
      finished.push(`${owner} ${status}`);
    };
    await Promise.all([...Array(8).fill('busy'), 'other'].map(runAs));
    expect(finished.indexOf('other success')).toBe(1);
  });

  test('the last thread is kept for an owner that was just there, and only for a second', async () => {
    const clock = jest.spyOn(performance, 'now').mockReturnValue(0);
    const turns = new Turns(2);
    const started: string[] = [];
    const take = async (owner: string) => {
      await turns.take(owner);
      started.push(owner);
    };
    const after = async (change: () => void) => {
      change();
      await setImmediate();
      return started.splice(0);
    };
    try {
      const owners = [...Array(6).fill('busy'), 'other'];
      expect(await after(() => owners.forEach((owner) => void take(owner)))).toEqual(['busy', 'busy']);
      expect(await after(() => turns.giveBack('busy'))).toEqual(['other']);
      expect(await after(() => turns.giveBack('other'))).toEqual([]);
      expect(await after(() => void take('other'))).toEqual(['other']);
      expect(await after(() => ['other', 'busy'].forEach((owner) => turns.giveBack(owner)))).toEqual(['busy']);
      clock.mockReturnValue(1001);
      expect(await after(() => turns.giveBack('busy'))).toEqual(['busy', 'busy']);
    } finally {
      clock.mockRestore();
    }
  });
});
