import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { validate } from '@readme/openapi-parser';
import { MAIN, Program } from '../support/processes.ts';

let document: any;
let operations: any[];

beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'tale-openapi-'));
  const program = new Program(process.execPath, [MAIN, 'openapi', join(folder, 'openapi.json')]);
  if ((await program.ended) !== 0) throw new Error(program.output);
  document = JSON.parse(readFileSync(join(folder, 'openapi.json'), 'utf8'));
  rmSync(folder, { recursive: true });
  operations = Object.values(document.paths).flatMap((path) => Object.values(path));
});

const idsWhere = (isWrong: (operation: any) => boolean) =>
  operations.filter(isWrong).map(({ operationId }) => operationId);

test('the document is valid OpenAPI', async () => {
  const result: any = await validate(JSON.parse(JSON.stringify(document)));
  expect(result.errors ?? []).toEqual([]);
  expect(result.valid).toBe(true);
});

test('operation ids are unique and name the controller and its method', () => {
  const ids = idsWhere(() => true);
  expect(ids.filter((id, index) => ids.indexOf(id) !== index)).toEqual([]);
  expect(document.paths['/api/v1/settings/apply'].post.operationId).toBe('settings_apply');
});

test('every route has a summary, an access rule, an answer schema and the error body', () => {
  const describesAnswer = ([status, { content }]: [string, any]) =>
    /^(204|3..)$/.test(status) ||
    (status.startsWith('2') && Object.values<any>(content ?? {}).some(({ schema }) => schema));
  expect(idsWhere(({ summary }) => !summary)).toEqual([]);
  expect(idsWhere(({ security }) => !security)).toEqual([]);
  expect(idsWhere(({ responses }) => !responses.default || !Object.entries(responses).some(describesAnswer))).toEqual(
    [],
  );
});

test('security follows the access rule', () => {
  const { paths } = document;
  expect(paths['/healthz'].get.security).toEqual([]);
  expect(paths['/api/v1/settings/plan'].post.security).toEqual([{ key: [] }, { session: [] }]);
  expect(paths['/api/v1/settings/apply'].post.security).toEqual([{ session: [] }]);
});
