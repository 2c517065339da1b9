import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { unpack } from '../../src/apis/document/packed-operation.js';
import { readDocument } from '../../src/apis/document/read-document.js';
import { buildCall } from '../../src/apis/steps/build-call.js';
import { searchAll } from '../../src/automations/doors/search-all.js';
import { createCatalog } from '../../src/engine/catalog/action.js';
import { OperationAction } from '../../src/engine/catalog/api-operation.js';
import { checkValue } from '../../src/engine/schema/check-value.js';
import { schemaToCheck } from '../../src/engine/schema/excerpt-schema.js';
import { content, inPath, objectOf, openApi, ref, shop, text } from '../apis/documents.ts';

const BASE = 'https://shop.example.com/v1';

const read = (document: object | string, options?: object) =>
  readDocument(typeof document === 'string' ? document : JSON.stringify(document), options).offers;
const only = (document: object | string) => unpack([...read(document).values()][0].definition);
const posting = (schema: object, schemas: object = {}, rest: object = {}) =>
  only(
    openApi(
      { '/it': { post: { requestBody: content(schema), responses: { 200: content(schema) } } } },
      { components: { schemas }, ...rest },
    ),
  );
const problems = ({ inputSchema }, body: unknown) =>
  checkValue(schemaToCheck({ body } as any, inputSchema, true), { body }).map(
    ({ path, message }) => `${path} ${message}`,
  );
const actionOf = (definition) => new OperationAction('shop', definition, false, () => definition);

describe('parameters', () => {
  const VALUES = ['blue', ['blue', 'a b'], { R: 1, G: 2 }];

  test.each([
    ['path', 'simple', false, ['blue', 'blue,a%20b', 'R,1,G,2']],
    ['path', 'simple', true, ['blue', 'blue,a%20b', 'R=1,G=2']],
    ['path', 'label', false, ['.blue', '.blue,a%20b', '.R,1,G,2']],
    ['path', 'label', true, ['.blue', '.blue.a%20b', '.R=1.G=2']],
    ['path', 'matrix', false, [';c=blue', ';c=blue,a%20b', ';c=R,1,G,2']],
    ['path', 'matrix', true, [';c=blue', ';c=blue;c=a%20b', ';R=1;G=2']],
    ['query', 'form', false, ['?c=blue', '?c=blue,a%20b', '?c=R,1,G,2']],
    ['query', undefined, undefined, ['?c=blue', '?c=blue&c=a%20b', '?R=1&G=2']],
    ['query', 'spaceDelimited', false, ['?c=blue', '?c=blue%20a%20b', '?c=R%201%20G%202']],
    ['query', 'pipeDelimited', false, ['?c=blue', '?c=blue%7Ca%20b', '?c=R%7C1%7CG%7C2']],
    ['query', 'deepObject', true, ['?c=blue', '?c%5B0%5D=blue&c%5B1%5D=a%20b', '?c%5BR%5D=1&c%5BG%5D=2']],
  ])('in the %s, with the style %s and explode %s', (place, style, explode, expected) => {
    const parameters = [{ name: 'c', in: place, style, explode, schema: {} }];
    const operation = only(openApi({ [place === 'path' ? '/{c}' : '/']: { get: { parameters } } }));
    expect(VALUES.map((c) => buildCall(operation, '', { [place]: { c } }).url.slice(1))).toEqual(expected);
  });

  test('null is not sent, a header has its default, and a credential’s parameters are not asked for', () => {
    const parameters = [
      { name: 'after', in: 'query', schema: text },
      { name: 'filter', in: 'query', ...content({ type: 'object' }) },
      { name: 'back', in: 'query', allowReserved: true, schema: text },
      { name: 'key', in: 'query', required: true, schema: text },
      { name: 'token', in: 'header', required: true, schema: text },
      { name: 'Shop-Version', in: 'header', schema: { ...text, default: '7' } },
    ];
    const securitySchemes = { key: { type: 'apiKey', in: 'query', name: 'key' } };
    const operation = only(openApi({ '/it': { get: { parameters } } }, { components: { securitySchemes } }));
    const input = { query: { after: null, filter: { a: 1 }, back: '/a?b&c' }, headers: { 'X-Own': 'yes' } };
    expect(checkValue(operation.inputSchema, input)).toEqual([]);
    expect(buildCall(operation, '', input)).toMatchObject({
      url: '/it?filter=%7B%22a%22%3A1%7D&back=/a?b%26c',
      headers: { 'shop-version': '7', 'x-own': 'yes' },
    });
    expect(buildCall(operation, '', { headers: { 'shop-version': '8' } }).headers).toEqual({ 'shop-version': '8' });
    expect(() => buildCall(operation, '', { headers: { 'X-HTTP-Method-Override': 'DELETE' } })).toThrow(
      'cannot be set',
    );
  });

  test('a path value stays in its segment, or is refused', () => {
    const operation = only(openApi({ '/files/{name}/meta': { get: { parameters: [inPath('name')] } } }));
    const piece = fc.oneof(
      fc.constantFrom('.', '..', '/', '\\', '%2e', '%2F', '?', '#', '@', '\t', '{name}'),
      fc.string({ unit: 'binary', maxLength: 2 }),
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 5 }), (pieces) => {
        const name = pieces.join('');
        const build = () => new URL(buildCall(operation, BASE, { path: { name } }).url);
        if (name === '' || name.split(/[/\\]/).some((part) => /^\.\.?(;|$)/.test(part)))
          return expect(build).toThrow(/^path\.name /);
        const { origin, pathname, search, hash } = build();
        expect([origin + search + hash, pathname.split('/').map(decodeURIComponent)]).toEqual([
          'https://shop.example.com',
          ['', 'v1', 'files', name, 'meta'],
        ]);
      }),
      { seed: 16, numRuns: 500 },
    );
  });
});

describe('schemas', () => {
  test('allOf is merged, an unlisted key is refused at any depth, and a read-only one is not asked for', () => {
    const operation = unpack(read(shop()).get('orders_create').definition);
    expect(problems(operation, { total: 1, note: 'Soon', parent: { total: 2, parent: { total: 3 } } })).toEqual([]);
    expect(problems(operation, { totl: 1, parent: { total: 2, parent: { total: 3, note: '' } } }).sort()).toEqual([
      'body.parent.parent.note is not a known key',
      'body.total is required',
      'body.totl is not a known key',
    ]);
  });

  test('options may overlap or be given together, and a subtype of its own base can be checked', () => {
    const schemas = {
      Pet: { ...objectOf({ name: text }, ['name']), oneOf: [ref('Cat'), ref('Dog')] },
      Cat: { allOf: [ref('Pet'), objectOf({ lives: { type: 'integer' } })] },
      Dog: { allOf: [ref('Pet'), objectOf({ tricks: text })] },
    };
    const operation = posting(ref('Pet'), schemas);
    expect(problems(operation, { name: 'Rex', lives: 9, tricks: 'sit' })).toEqual([]);
    expect(problems(operation, { name: 'Rex', trick: 'sit' })).toEqual(['body.trick is not a known key']);
  });

  test.each([
    [{ ...text, enum: ['a'], nullable: true }, null, 'b'],
    [{ type: ['string', 'null'] }, null, 1],
    [{ anyOf: [objectOf({ a: text }), { type: 'null' }] }, null, { b: 1 }],
    [{ type: 'number', minimum: 1, exclusiveMinimum: true }, 1.5, 1],
    [{ type: 'number', exclusiveMinimum: 1, multipleOf: 0.01 }, 1.15, 1],
    [{ ...text, format: 'uuid', pattern: '(?i)\\A[a-z]+' }, 'abc', 1],
    [{ ...objectOf({ $id: text }), example: { $id: 'x', $ref: 'nowhere' }, required: true }, { $id: 'x' }, { $id: 1 }],
    [{ ...objectOf({ a: text }), additionalProperties: true }, { b: 1 }, { a: 1 }],
    [JSON.parse('{"properties": {"__proto__": {"type": "string"}, "a": {"type": "string"}}}'), { a: '' }, { a: 1 }],
  ])('%j takes %j and not %j, and its mock fits', (schema, good, bad) => {
    const operation = posting(schema, {}, { openapi: '3.1.0' });
    expect([problems(operation, good), problems(operation, bad).length > 0]).toEqual([[], true]);
    const action = actionOf(operation);
    expect(checkValue(action.outputSchema, action.mock({}))).toEqual([]);
  });

  test('the part of a schema that an input names gives the verdict of the whole, whatever was checked before', () => {
    const schemas = {
      Order: objectOf({ id: text, lines: { type: 'array', items: ref('Line') }, parent: ref('Order') }, ['id']),
      Line: { anyOf: [objectOf({ sku: { type: 'integer' } }), { type: 'object', additionalProperties: ref('Order') }] },
    };
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom('a', 1, null),
        fc.array(tie('value'), { maxLength: 2 }),
        fc.dictionary(fc.constantFrom('id', 'lines', 'parent', 'sku', 'other'), tie('value'), { maxKeys: 3 }),
      ),
    }));
    const whole = posting(ref('Order'), schemas).inputSchema;
    fc.assert(
      fc.property(fc.array(value, { minLength: 1, maxLength: 4 }), (bodies) => {
        const fresh = structuredClone(whole);
        for (const input of bodies.map((body): any => ({ body })))
          expect(checkValue(schemaToCheck(input, fresh, true), input)).toEqual(checkValue(whole, input));
      }),
      { seed: 16, numRuns: 100 },
    );
    expect(JSON.stringify(schemaToCheck({ body: { id: 'a' } }, whole, true))).not.toContain('sku');
  });

  test('a mock has optional fields, and names no next page', () => {
    const { body } = actionOf(unpack(read(shop()).get('orders_list').definition)).mock({}) as any;
    expect(body).toEqual({ orders: [{ id: 'mock', total: 0 }] });
  });

  test('whatever a schema holds, the operation is rejected with a reason or can be checked and mocked', () => {
    const keyword = fc.constantFrom(
      ...'type enum const items required nullable minimum maxLength pattern format allOf anyOf oneOf properties additionalProperties a'.split(
        ' ',
      ),
    );
    const { schema } = fc.letrec((tie) => ({
      schema: fc.dictionary(keyword, tie('value'), { maxKeys: 4 }),
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(null, true, -1, 2, 'string', 'object', 'array', '(', ref('It'), ref('None')),
        tie('schema'),
        fc.array(tie('value'), { maxLength: 3 }),
      ),
    }));
    fc.assert(
      fc.property(schema, (It) => {
        const operations = {
          '/it': { post: { requestBody: content(ref('It')), responses: { 200: content(ref('It')) } } },
        };
        const [{ definition, rejection }] = read(openApi(operations, { components: { schemas: { It } } })).values();
        if (!definition) return expect(rejection).toContain('names nothing');
        const action = actionOf(unpack(definition));
        const issues = [
          ...checkValue(action.inputSchema, { body: { a: [{}] } }),
          ...checkValue(action.outputSchema, action.mock({})),
        ];
        expect(issues.filter(({ message }) => message.includes('cannot be checked'))).toEqual([]);
      }),
      { seed: 16, numRuns: 40 },
    );
  });

  test('YAML aliases that multiply, or that hold themselves, stay small', () => {
    const levels = Array.from({ length: 40 }, (_, n) => `  l${n + 1}: &l${n + 1} {properties: {a: *l${n}, b: *l${n}}}`);
    const operation = only(`openapi: 3.0.0\nx:\n  l0: &l0 {properties: {self: *l0}}\n${levels.join('\n')}
paths: {/it: {post: {requestBody: {content: {application/json: {schema: *l40}}}}}}`);
    expect(JSON.stringify(operation).length).toBeLessThan(10_000);
    expect(problems(operation, { a: { c: 1 } })).toEqual(['body.a.c is not a known key']);
  });

  test('a search abridges large schemas, and gives any part of them', async () => {
    const wide = (inner: object) =>
      objectOf(Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`f${n}`, structuredClone(inner)])));
    const action = actionOf(posting(wide(wide({ ...text, description: 'A field of the form.' }))));
    const search = (query: string) => searchAll(createCatalog([action]), query) as Promise<any>;
    const answers = await Promise.all(['shop', action.type, `${action.type} input.body.f3`].map(search));
    for (const answer of [...answers, await search('shop customer sync')]) {
      const sent = { structuredContent: answer, content: [{ type: 'text', text: JSON.stringify(answer) }] };
      expect(JSON.stringify(sent).length).toBeLessThan(16_000);
    }
    expect(answers[1].matches[0].inputSchema.properties.body.properties.f3).toMatchObject({
      type: 'object',
      abridged: true,
    });
    expect(answers[2].matches[0].inputSchema).toEqual((action.inputSchema as any).properties.body.properties.f3);
  });
});

describe('documents', () => {
  test('Swagger 2 in YAML: its host, lists, forms, files and bodies', () => {
    const offers = read(`swagger: 2.0
host: chat.example.com
basePath: /api
paths:
  /post:
    post:
      operationId: chat.post
      parameters:
        - {name: ids, in: query, type: array, items: {type: integer}}
        - {name: tags, in: formData, type: array, items: {type: string}, collectionFormat: multi}
        - {name: ts, in: formData, type: number}
        - {name: text, in: formData, type: string, required: true}
    put: {operationId: upload, parameters: [{name: file, in: formData, type: file}]}
    patch: {operationId: edit, parameters: [{name: it, in: body, schema: {$ref: '#/definitions/It'}}]}
definitions: {It: {type: string}}`);
    const call = (name: string, input: any) => {
      const { definition } = offers.get(name);
      expect(checkValue(unpack(definition).inputSchema, input)).toEqual([]);
      return buildCall(unpack(definition), definition.server, input);
    };
    expect(
      call('chat_post', { query: { ids: [1, 2] }, body: { tags: ['a', 'b'], ts: '1.10', text: 'a&b' } }),
    ).toMatchObject({
      url: 'https://chat.example.com/api/post?ids=1,2',
      body: 'tags=a&tags=b&ts=1.10&text=a%26b',
    });
    expect(call('upload', { body: { file: { storageId: 'blob_a' } } }).multipart).toEqual({
      file: [{ storageId: 'blob_a' }],
    });
    expect(call('edit', { body: 'words' })).toMatchObject({
      body: '"words"',
      headers: { 'content-type': 'application/json' },
    });
  });

  test.each([
    [['message/rfc822', 'message/imdn+xml'], 'json'],
    [['application/octet-stream', 'image/svg+xml'], 'json'],
    [['application/atom+xml'], 'text'],
  ])('an object that is labelled %j is sent as %s', (types, kind) => {
    const requestBody = {
      content: Object.fromEntries(types.map((type) => [type, { schema: objectOf({ raw: text }) }])),
    };
    expect(only(openApi({ '/send': { post: { requestBody } } })).body.kind).toBe(kind);
  });

  test('the nearest server counts, with its variables, and a relative one follows the document’s address', () => {
    const paths = {
      '/a': { servers: [{ url: 'https://{region}.example.com/', variables: { region: { default: 'eu' } } }], get: {} },
      '/b': { get: { servers: [{ url: '/v2' }] } },
      '/c': { get: {} },
    };
    const offers = read(openApi(paths), { documentUrl: 'https://docs.example.com/spec.json' });
    expect([...offers.values()].map(({ definition }) => definition.server)).toEqual([
      'https://eu.example.com',
      'https://docs.example.com/v2',
      BASE,
    ]);
  });

  test('missing and clashing ids get names that depend neither on the order nor on later versions', () => {
    const paths = Object.entries({
      '/a/{id}': { get: {} },
      '/b': { get: { operationId: 'x.y' } },
      '/c': { get: { operationId: 'x/y' } },
    });
    const namesOf = (entries: typeof paths, options?: object) =>
      Object.fromEntries(
        [...read(openApi(Object.fromEntries(entries)), options)].map(([name, { definition }]) => [
          definition.path,
          name,
        ]),
      );
    const names = namesOf(paths);
    expect(names).toEqual({
      '/a/{id}': 'get_a_by_id',
      '/b': expect.stringMatching(/^x_y_\w{8}$/),
      '/c': expect.stringMatching(/^x_y_\w{8}$/),
    });
    expect(namesOf(paths.toReversed())).toEqual(names);
    expect(namesOf(paths, { earlierNames: new Map([['GET /b', 'x_y']]) })).toEqual({ ...names, '/b': 'x_y' });
    expect(namesOf(paths.slice(2), { earlierNames: new Map([['GET /c', names['/c']]]) })).toEqual({
      '/c': names['/c'],
    });
  });

  test.each([
    ['/it', { parameters: [{ $ref: 'parameters.yaml#/id' }] }, 'points outside the document'],
    ['/it', { parameters: [{ $ref: '#/paths/~1it/get/parameters/0' }] }, 'leads back to itself'],
    ['/it', { parameters: [{ in: 'query' }] }, 'lacks `name`'],
    ['/it', { parameters: [{ name: 'session', in: 'cookie', required: true }] }, 'needs the cookie session'],
    ['/it', { requestBody: { required: true, ...content(text) } }, 'cannot carry'],
    ['/a/%2e%2e/../it', {}, 'below the base URL'],
    ['.example.org/it', {}, 'below the base URL'],
  ])('%s with %j is rejected, and the rest work', (path, get, reason) => {
    const [bad, good] = read(openApi({ [path]: { get }, '/good': { get: {} } })).values();
    expect([bad.rejection, good.definition.name]).toEqual([expect.stringContaining(reason), 'get_good']);
  });

  test.each([
    ['{\n"openapi": "3.0.0",\n}', 'not valid JSON: see line 3'],
    ['a: b\n\tc: [', 'neither JSON nor YAML: see line 2'],
    ['<html>A page</html>', 'no OpenAPI document'],
    ['openapi: 4.0.0', 'It is in OpenAPI 4.0.0'],
    ['openapi: 3.1.0\nwebhooks: {}', 'no operations'],
  ])('%j is refused', (document, message) => {
    expect(() => read(document)).toThrow(message);
  });
});
