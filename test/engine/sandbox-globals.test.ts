import { createHash } from 'node:crypto';
import { Worker } from 'node:worker_threads';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { documentOf, expectAsInNode, run, transform } from './execution-support.ts';

const oneOf = fc.constantFrom<string[]>;
const sample = <Value>(cases: fc.Arbitrary<Value>, numRuns = 400) => fc.sample(cases, { seed: 7, numRuns });
const text = fc.oneof(
  fc.string(),
  fc.string({ unit: 'binary' }),
  oneOf('a', 'b', '', 'a b+c', '?x=1&y', '%zz%41', '8080'),
);
const runCode = (code: string, host = {}) => run(documentOf([transform('a', code)]), {}, host);

test('URLs are read and changed as in Node', async () => {
  const address = fc.oneof(
    fc.webUrl({ withQueryParameters: true, withFragments: true }),
    oneOf('../up?a=1', '//münchen.example:443/ä', 'mailto:a@example.com', 'http://u:p@[::1]/', 'http://', '??a'),
  );
  const part = oneOf('protocol', 'username', 'host', 'port', 'pathname', 'search', 'hash', 'href');
  await expectAsInNode(
    `const [address, base, part, value] = given;
     try {
       const url = new URL(address, base ?? undefined), seen = [url.href, url.origin], params = url.searchParams;
       url[part] = value;
       seen.push(JSON.stringify(url), [...params]);
       params.append('k', value);
       return [...seen, url.search, String(url), url.hostname, url.password];
     } catch (error) { return [error.name, URL.canParse(address, base ?? undefined)] }`,
    sample(fc.tuple(address, fc.option(oneOf('https://example.com/a/b'), { freq: 2 }), part, text)),
  );
});

test('query parameters behave as in Node', async () => {
  const source = fc.oneof(
    text,
    fc.array(fc.tuple(text, text)),
    fc.dictionary(oneOf('a', 'b', 'é'), fc.jsonValue({ maxDepth: 0 })),
  );
  const call = fc.tuple(oneOf('append', 'set', 'delete', 'get', 'getAll', 'has', 'sort'), text, text);
  await expectAsInNode(
    `const params = new URLSearchParams(given[0]);
     const results = given[1].map(([method, ...args]) => params[method](...args));
     params.delete('a');
     return [results, String(params), params.size, [...params.keys()], [...params.values()], [...new URLSearchParams(params)]]`,
    sample(fc.tuple(source, fc.array(call))),
  );
});

test('text is encoded and decoded as in Node', async () => {
  const label = oneOf('utf-8', 'UTF8', 'utf-16le', 'shift_jis', 'iso-8859-2', 'nonsense');
  await expectAsInNode(
    `const [text, noise, label, fatal, cut] = given, encoded = new TextEncoder().encode(text), target = new Uint8Array(cut);
     const seen = [[...encoded], new TextEncoder().encodeInto(text, target), [...target]];
     try {
       const decoder = new TextDecoder(label, { fatal }), bytes = Uint8Array.from([...encoded, ...noise]);
       seen.push(decoder.encoding, decoder.decode(bytes.subarray(0, cut), { stream: true }) + decoder.decode(bytes.subarray(cut)));
       return [...seen, decoder.decode(bytes.buffer)];
     } catch (error) { return [...seen, error.name] }`,
    sample(fc.tuple(text, fc.array(fc.nat(255), { maxLength: 3 }), label, fc.boolean(), fc.nat(9))),
  );
  expect((await runCode('return new TextDecoder("windows-1252").decode(Uint8Array.of(0x80))')).output).toBe('€');
});

test('structuredClone copies what it does in Node', async () => {
  const values = sample(fc.jsonValue(), 200);
  const copied = await run(
    documentOf([transform('a', 'return structuredClone(input)', { input: { v: '{{ input.values }}' } })]),
    { values },
  );
  expect(JSON.stringify(copied.output)).toBe(JSON.stringify({ v: values }));

  const code = `const shared = { n: 1 }, bytes = Uint8Array.of(1, 2, 3);
    const all = { shared, map: new Map([[shared, new Set([shared])]]), date: new Date(5), pattern: /a/gi, holes: [1, , 3],
      view: bytes.subarray(1), bytes, error: new RangeError('far', { cause: shared }), own: new (class { a = 1 })(), boxed: Object(2) };
    all.self = all;
    const copy = structuredClone(all);
    copy.bytes[1] = 9;
    const refusals = [() => 1, Symbol(), new WeakMap()].map((value) => { try { structuredClone({ value }) } catch (error) { return error.name } });
    return [copy.self === copy, copy.shared === shared, copy.map.get(copy.shared).has(copy.shared), +copy.date, String(copy.pattern),
      Object.keys(copy.holes), [...copy.view], [...bytes], String(copy.error), copy.error.cause === copy.shared,
      copy.own.constructor.name, typeof copy.boxed, refusals]`;
  const node = new Worker(
    `require('node:worker_threads').parentPort.postMessage(JSON.stringify((() => { ${code} })()))`,
    { eval: true },
  );
  const expected = await new Promise<string>((resolve) => node.once('message', resolve));
  expect((await runCode(code)).output).toEqual(JSON.parse(expected));
});

test("hashes are Node's", async () => {
  const cases = sample(fc.tuple(oneOf('md5', 'sha1', 'SHA-256', 'sha512', 'sha3-256'), text), 100);
  const code =
    'return input.cases.map(([name, text]) => [crypto.hash(name, text), crypto.hash(name, new TextEncoder().encode(text))])';
  const { output } = await run(documentOf([transform('a', code, { input: { cases: '{{ input.cases }}' } })]), {
    cases,
  });
  expect(output).toEqual(cases.map(([name, data]) => Array(2).fill(createHash(name).update(data).digest('hex'))));
  expect((await runCode('return crypto.hash("crc", "")')).error?.message).toContain('one of md5');
  expect((await runCode('return crypto.hash("md5", undefined)')).error?.message).toContain('undefined cannot be read');
});

test('each item gets its own UUID, and a fixed clock makes them repeatable', async () => {
  const loop = transform('a', 'return [input.id, crypto.randomUUID(), crypto.randomUUID()]', {
    forEach: '{{ [1, 2] }}',
    input: { id: '{{ crypto.randomUUID() }}' },
  });
  const idsOf = async (host: object) => ((await run(documentOf([loop]), {}, host)).output as string[][]).flat();
  const [mock, live] = [await idsOf({ fixedNow: 1 }), [...(await idsOf({})), ...(await idsOf({}))]];
  expect(await idsOf({ fixedNow: 1 })).toEqual(mock);
  expect(new Set([...mock, ...live]).size).toBe(18);
  for (const id of [...mock, ...live]) expect(id).toMatch(/^\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$/);
});

test('a log is kept for its own step, bounded, and also if the code fails', async () => {
  const { journal } = await run(
    documentOf([
      transform(
        'a',
        'const o = { n: 1n, set: new Set([1]) }; o.o = o; console.log("is", o, [undefined, new Date(0)]); return 1',
      ),
      transform('b', 'console.warn(item); return 1', { forEach: '{{ Array(130).fill("x") }}' }),
      transform('c', 'for (;;) console.log(Array(1e5).fill("word"))', { timeoutMs: 300 }),
    ]),
  );
  const [a, b, c] = ['a', 'b', 'c'].map((id) => JSON.parse(journal.get(id)!).log);
  expect(a).toEqual({
    lines: [{ text: 'is {"n": 1n, "set": Set [1], "o": [Circular]} [undefined, "1970-01-01T00:00:00.000Z"]' }],
  });
  expect([b.lines.length, b.lines[99], b.dropped]).toEqual([100, { text: 'x', item: 99 }, 30]);
  expect(c.lines[0].text).toMatch(/^\["word", .{1900,2000}…$/);
  expect(c.lines.length).toBeLessThan(10);
});

test('code that catches the end of its time while it logs has timed out all the same', async () => {
  const code = 'try { for (;;) console.log(Array(1e5).fill("word")) } catch { return "caught" }';
  const { error } = await run(documentOf([transform('a', code, { timeoutMs: 100 })]));
  expect(error?.failure?.reason).toBe('CODE_TIMEOUT');
});
