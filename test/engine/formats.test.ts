import { describe, expect, test } from '@jest/globals';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { asLarge } from '../../src/common/large.js';
import { largeOf, largeOfLines } from '../../src/engine/execution/set-apart.js';
import { pageOf } from '../../src/engine/formats/packed-table.js';
import { readTable } from '../../src/engine/formats/table.js';
import { Unreadable } from '../../src/engine/formats/unreadable.js';
import { writeTable } from '../../src/engine/formats/write-table.js';
import { readXml } from '../../src/engine/formats/xml.js';
import { mockRun } from '../../src/engine/mock/mock-run.js';
import { sheetRow, textCell, xlsx } from '../knowledge/files.ts';
import { catalog, documentOf, sandbox } from './execution-support.ts';
import { codesOf, doc } from './validation-support.ts';

const SEEDED = { seed: 7, numRuns: 100 };

const fileOf = (bytes: string | Uint8Array) => ({ name: 'file', mediaType: 'text/plain', bytes: Buffer.from(bytes) });
const tableOf = (bytes: string | Uint8Array, options = {}) => readTable(fileOf(bytes), { as: 'csv', ...options });
const rowsOf = async (bytes: string | Uint8Array, options = {}) =>
  JSON.parse(pageOf(await tableOf(bytes, options), 0).json);
const sheetOf = (bytes: Uint8Array, options = {}) => rowsOf(bytes, { as: 'xlsx', ...options });
const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units) });

describe('CSV', () => {
  const saving = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
    encoding: fc.constantFrom('plain', 'utf8', 'utf16le'),
    above: fc.constantFrom([], [[]], [['Report, March']], [['Report', '', '']], [['Report'], ['By', 'Ada'], []]),
    empty: fc.constantFrom([], [[]], [['', '', '']]),
    hasSepLine: fc.boolean(),
    quoted: fc.boolean(),
  });
  const cell = textOf('a', 'é', '東', '1', ' ', ',', ';', '\t', '|', '"', '\n');
  const notes = fc.array(fc.tuple(cell, cell), { minLength: 2, maxLength: 70, size: 'max' });

  test('however a spreadsheet saves a table, it gives the same rows', () =>
    fc.assert(
      fc.asyncProperty(
        notes,
        saving,
        async (pairs, { delimiter, lineEnd, encoding, above, empty, hasSepLine, quoted }) => {
          const rows = pairs.map(([name, note], id) => ({ id: `${id}`, name, note }));
          const [first, ...rest] = rows.map(Object.values);
          const grid = [...above, ['id', 'name', 'note'], first, ...empty, ...rest, ...empty] as string[][];
          const lines = (hasSepLine ? `sep=${delimiter}\n` : '') + stringify(grid, { delimiter, quoted });
          const text = lines.replaceAll('\n', lineEnd);
          expect(await rowsOf(encoding === 'plain' ? text : Buffer.from(`\uFEFF${text}`, encoding as any))).toEqual(
            rows,
          );
        },
      ),
      SEEDED,
    ));

  test('any text gives rows of text under the same names, or a cause', () =>
    fc.assert(
      fc.asyncProperty(fc.array(cell), async (lines) => {
        const rows = await rowsOf(lines.join('\n')).catch((error) => expect(error).toBeInstanceOf(Unreadable));
        for (const row of rows ?? []) {
          expect(Object.keys(row)).toEqual(Object.keys(rows[0]));
          expect(Object.values(row).every((value) => typeof value === 'string')).toBe(true);
        }
      }),
      { ...SEEDED, numRuns: 300 },
    ));

  test.each<[string, object[], object?]>([
    ['', []],
    ['a,b\n', []],
    ['a, a ,,a_2,\n1,2,3,4,\n', [{ a: '1', a_3: '2', column_3: '3', a_2: '4' }]],
    [
      ',city,age\nAda,Rome,\nBo,Oslo,7\nCy,Bern,9\n',
      [
        { column_1: 'Ada', city: 'Rome', age: '' },
        { column_1: 'Bo', city: 'Oslo', age: '7' },
        { column_1: 'Cy', city: 'Bern', age: '9' },
      ],
    ],
    ['name,\nAda,3\n', [{ name: 'Ada', column_2: '3' }]],
    [',total\nAda,3\n', [{ column_1: 'Ada', total: '3' }]],
    [
      'a,b\n1,2,\n3,4,\n',
      [
        { a: '1', b: '2' },
        { a: '3', b: '4' },
      ],
    ],
    ['a, b, c\n1,"x, y", z\n', [{ a: '1', b: 'x, y', c: 'z' }]],
    ['a,b,c\n1,"x, y", z\n', [{ a: '1', b: 'x, y', c: ' z' }]],
    ['a, b\n1, "x, y"\n', [{ a: '1', b: 'x, y' }]],
    ['name;price\nTea;1,50\n', [{ name: 'Tea', price: '1,50' }]],
    ['Prices\nname,price\nTea,007\n', [{ name: 'Tea', price: '007' }]],
    ['tags\nx;y\nz\n', [{ tags: 'x;y' }, { tags: 'z' }]],
    ['size,what\n5" disk,x\n', [{ size: '5" disk', what: 'x' }]],
    ['Staff,\nname,city\nAda,Rome\n', [{ name: 'Ada', city: 'Rome' }], { headerRow: 2 }],
    ['a;b,c\n1;2,3\n', [{ a: '1', 'b,c': '2,3' }], { delimiter: ';' }],
    ['__proto__,constructor\n1,2\n', [JSON.parse('{"__proto__": "1", "constructor": "2"}')]],
  ])('%j is read', async (text, rows, options = {}) => expect(await rowsOf(text, options)).toEqual(rows));

  test.each([
    ['a,b\n1,2\n3\n', /ragged: row 3 has 1 cell,/],
    ['a,b\n\nx,y\nSmith, John,\n', /ragged: row 4 has 3 cells/],
    ['a,b\nv,w,x,y,z\nv,w,x,y,z\n', /ragged: row 2/],
    ['amount\n1,5\n2,5\n', /ragged: row 2/],
    ['a,b\n1,"open\n2,"x"\n', /quoted cell in row 2/],
    ['a;b,c\n1;2,3\n', /"," or by ";"/],
    ['Staff,\nname,city\nAda,Rome\n', /row 1 is the header, or it is a title and row 2/],
    ['Who,,Sum\nid,name,net\n1,Ada,5\n2,Bo,7\n', /row 1 is the header, or it is a title and row 2/],
    ['Report,,\nBy,Ada,\n\nid,name,city\n1,Bo,Rome\n', /row 2 is the header, or it is a title and row 4/],
    ['name\nSmith, John\nDoe, Jane\n', /Give headerRow/],
  ])('%j is refused', (text, cause) => expect(rowsOf(text)).rejects.toThrow(cause));

  test('a file of no known type that holds a NUL is told to name its charset', () => {
    const file = { ...fileOf('id,name\n1,Ada\0\n'), mediaType: 'application/octet-stream' };
    return expect(readTable(file, { as: 'csv' })).rejects.toThrow(/binary data.*say which charset/);
  });

  test.each(['a,b\n1,2\n', 'a,b\n1,é\n'])(
    '%j in UTF-16 is not misread under an unknown name for that',
    async (text) => {
      const read = (charset: string) => readTable({ ...fileOf(Buffer.from(text, 'utf16le')), charset }, { as: 'csv' });
      await expect(read('utf-16-le')).rejects.toThrow('unknown charset "utf-16-le"');
      expect(JSON.parse(pageOf(await read('utf-16le'), 0).json)).toMatchObject([{ a: '1' }]);
    },
  );

  test('a column without a header is kept if any row uses it', async () => {
    const rows = await rowsOf(`a,b,,\n${'1,2,,\n'.repeat(99)}1,2,,late\n`);
    expect([rows[0], rows[99]]).toEqual(['', 'late'].map((column_4) => ({ a: '1', b: '2', column_4 })));
  });

  test('pages hold each row once, and end before they are too large', async () => {
    const table = await tableOf(
      `n,pad\n${Array.from({ length: 1200 }, (_, n) => `${n},${'é'.repeat(2000)}\n`).join('')}`,
    );
    const { json: whole, next } = pageOf(table, 0);
    const rows = JSON.parse(whole);
    expect(asLarge(largeOfLines(whole, next!))?.ref).toEqual(largeOf(rows, whole).ref);
    expect([Buffer.byteLength(whole) < 4.01 * 2 ** 20, rows.length, rows.length < 1200]).toEqual([true, next, true]);
    fc.assert(
      fc.property(fc.nat(1250), fc.integer({ min: 1, max: 150 }), (offset, limit) => {
        const page = pageOf(table, offset, limit);
        const wanted = Array.from({ length: 1200 }, (_, n) => `${n}`).slice(offset, offset + limit);
        expect([JSON.parse(page.json).map(({ n }) => n), page.next]).toEqual([
          wanted,
          offset + limit < 1200 ? offset + limit : null,
        ]);
      }),
      SEEDED,
    );
  });

  test('no written text can start a formula', async () => {
    const rows = [
      { '=h': '=1+1', b: '@x', c: 'x;=2', d: -3, e: '-3.5', f: '-A1' },
      { b: false, g: [1] },
    ];
    expect(Buffer.from(await writeTable(rows, 'csv')).toString()).toBe(
      `'=h,b,c,d,e,f,g\r\n'=1+1,'@x,"x;=2",-3,-3.5,'-A1,\r\n,false,,,,,[1]\r\n`,
    );
  });
});

describe('XLSX', () => {
  const header = sheetRow(textCell('value'));

  test.each<[string | number, string, unknown]>([
    [14, '46082', '2026-03-01'],
    [14, '46082.5', '2026-03-01T12:00:00'],
    [14, '59', '1900-02-28'],
    [22, '46082', '2026-03-01T00:00:00'],
    [31, '46082', '2026-03-01'],
    ['[$-409]d/m/yy\\ h:mm AM/PM;@', '46082.395833333328', '2026-03-01T09:30:00'],
    ['mm:ss.00', '0.0625', '01:30:00'],
    ['[h]:mm', '1.5', '36:00:00'],
    ['0.0 "days"', '3', 3],
    ['[Red]General', '1.1000000000000001', 1.1],
    [9, '2.5E-1', 0.25],
    [0, '12345678901234567890', '12345678901234567890'],
  ])('in the format %s, %s is %s', async (format, stored, value) => {
    const file = xlsx({ S: header + sheetRow(`<c s="0"><v>${stored}</v></c>`) }, { formats: [format] });
    expect(await sheetOf(file)).toEqual([{ value }]);
  });

  test('cells give their values, under a title and from the sheet that is named', async () => {
    const data =
      `<row r="1">${textCell('Report')}</row>` +
      `<row r="3">${['a', 'a', '', 'd'].map(textCell).join('')}</row>` +
      '<row r="4"><c r="A4"><f>1+1</f><v>2</v></c><c r="C4" t="b"><v>0</v></c><c r="D4" t="s"><v>0</v></c></row>' +
      '<row r="9"><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c t="str"><f>""</f><v/></c><c/><c s="1"><v>0</v></c></row>';
    const shared = '<si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></si>';
    const other = header + sheetRow('<c r="A2"><f>1+1</f><v></v></c>');
    const file = xlsx({ _Lists: header, Data: data, Other: other }, { formats: [0, 14], shared, from1904: true });
    const rows = [
      { a: 2, a_2: null, column_3: false, d: '東京' },
      { a: '#DIV/0!', a_2: null, column_3: null, d: '1904-01-01' },
    ];
    expect([await sheetOf(file), await sheetOf(file, { sheet: 'data' })]).toEqual([rows, rows]);
    await expect(sheetOf(file, { sheet: 'Dat' })).rejects.toThrow('It has: "_Lists", "Data", "Other"');
    await expect(sheetOf(file, { sheet: 'Other' })).rejects.toThrow('The formula in A2 was saved without its value');
  });

  test('what is written is read back unchanged', () => {
    const text = fc.oneof(
      fc.string({ unit: 'binary', minLength: 1 }),
      textOf('=', '_x000D_', '_x0041', '\r', '\n', ' ', '<', '&amp;', '\0', '\uFFFD', '\uFFFE').filter(Boolean),
      fc.constantFrom('__proto__', 'constructor', '007'),
    );
    const number = fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((value) => value + 0);
    const row = fc.record({ id: fc.nat(), value: fc.oneof(text, text, number, fc.boolean(), fc.constant(null)) });
    return fc.assert(
      fc.asyncProperty(fc.array(row, { maxLength: 60, size: 'max' }), async (rows) => {
        expect(await sheetOf(await writeTable(rows, 'xlsx'))).toEqual(rows);
      }),
      { ...SEEDED, numRuns: 20 },
    );
  });
});

describe('XML', () => {
  test('a path fits however many items and attributes there are', () => {
    const item = fc.record({
      title: textOf('a', '<', '&', '"', 'é', ']', ' '),
      lang: fc.option(fc.constant('en')),
      isCdata: fc.boolean(),
    });
    return fc.assert(
      fc.asyncProperty(fc.array(item, { maxLength: 3 }), async (items) => {
        const markup = items.map(({ title, lang, isCdata }) => {
          const text = isCdata ? `<![CDATA[${title}]]>` : title.replaceAll('&', '&amp;').replaceAll('<', '&#60;');
          return `\n <item><dc:title ${lang ? `lang="${lang}"` : ''}>${text}</dc:title></item>`;
        });
        const { rss }: any = await readXml(fileOf(`<rss>${markup.join('')}</rss>`));
        expect(
          (rss.item ?? []).map((found) => [found['dc:title'][0].$text, found['dc:title'][0]['@lang'] ?? null]),
        ).toEqual(items.map(({ title, lang }) => [title.trim(), lang]));
      }),
      SEEDED,
    );
  });

  test('text around and within markup keeps its order', async () => {
    const xml =
      '<!DOCTYPE e SYSTEM "e.dtd"><e><t>a <b>b</b>&nbsp;c</t><s type="xhtml"><div><p>d</p></div></s><constructor/></e>';
    expect(await readXml(fileOf(xml))).toMatchObject({
      e: { $text: '', t: [{ $text: 'a b\u00A0c' }], s: [{ $text: 'd' }], constructor: [{ $text: '' }] },
    });
  });

  test.each([
    ['<a>\n<b></a>', /line 2/],
    ['<a><b/>', /Unclosed root/],
    ['<a/><a/>', /several roots/],
    ['', /no element/],
  ])('%j is refused', (xml, cause) => expect(readXml(fileOf(xml))).rejects.toThrow(cause));
});

describe('the actions', () => {
  const environment = { catalog, loadChild: async () => undefined };
  const mock = async (type: string, input: object) =>
    (await mockRun({ automation: documentOf([{ id: 'step', type, input }]), environment, sandbox })).result;

  test.each<[string, object, string]>([
    ['file.read', { as: 'csv' }, 'CONNECTOR_INPUT_REFUSED'],
    ['file.read', { as: 'json', text: '{' }, 'FILE_CORRUPT'],
    ['file.create', { name: 'a.txt', text: 'a', base64: 'YQ==' }, 'CONNECTOR_INPUT_REFUSED'],
    ['file.create', { name: 'a.bin', base64: 'not base64!' }, 'CONNECTOR_INPUT_REFUSED'],
    ['file.create', { name: 'a.pdf', rows: [] }, 'CONNECTOR_INPUT_REFUSED'],
  ])('%s refuses %j in a mock run', async (type, input, reason) => {
    expect((await mock(type, input)).error?.failure.reason).toBe(reason);
  });

  test('a name holds no folder or line break', async () => {
    const { output } = await mock('file.create', { name: '../../a\r\nb/c.txt', text: 'é' });
    expect(output).toMatchObject({ name: 'a  b-c.txt', contentType: 'text/plain', size: 2 });
  });

  test.each([
    ['csv', 'rows', 'value'],
    ['xlsx', 'next', 'value'],
    ['text', 'value', 'rows'],
    ['xml', 'value', 'next'],
  ])('as %s, the output has %s and no %s', async (as, present, absent) => {
    const reading = (field: string) =>
      codesOf(
        doc([{ id: 'read', type: 'file.read', input: { as, text: '' } }], {
          output: `{{ nodes.read.output.${field} }}`,
        }),
      );
    expect([await reading(present), (await reading(absent)).length]).toEqual([[], 1]);
  });
});
