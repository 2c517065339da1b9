import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { MAIN } from '../support/processes.ts';

const root = mkdtempSync(join(tmpdir(), 'tale-offline-'));
afterAll(() => rmSync(root, { recursive: true }));

/** Writes the files to a new folder, and gives a function that runs the command there. */
function project(files: Record<string, string | Buffer>, env = {}) {
  const cwd = mkdtempSync(join(root, 'project-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), content);
  }
  // Newer Nodes write megabytes about the modules that they load.
  const options = { cwd, env, encoding: 'utf8', maxBuffer: Infinity } as const;
  return (...args: string[]) => spawnSync(process.execPath, [MAIN, ...args], options);
}

const DOUBLE = `version: 1
name: double
nodes:
  - id: twice
    type: transform
    input: { n: "{{ input.n }}" }
    code: "return { n: input.n * 2 };"
output: "{{ nodes.twice.output }}"
tests:
  - name: doubles
    input: { n: 2 }
    expect:
      output: { n: 4 }
`;
const parent = (node: object) =>
  JSON.stringify({ version: 1, name: 'parent', nodes: [{ id: 'call', ...node }], output: '{{ nodes.call.output }}' });
const PARENT = parent({ type: 'subautomation', automation: 'double@2', input: { n: '{{ input.n }}' } });

test('--strict fails a file without tests, and a hint names what to do without a server', () => {
  const tale = project({
    'untested/a.yaml': DOUBLE.split('tests:')[0]!,
    'tool.json': parent({ type: 'mcp.crm.find' }),
    'comment.yaml': `${DOUBLE}# api_key: f00dfeedf00dfeed42\n`,
  });
  expect(tale('test', 'untested').status).toBe(0);
  expect(tale('test', 'untested', '--strict')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('1 file without tests'),
  });
  const { stdout } = tale('validate', 'tool.json', 'comment.yaml');
  expect(stdout).toContain('`tale-mcp servers export`');
  expect(stdout).toMatch(/comment\.yaml:14:\d+: error SECRET_IN_DOCUMENT/);
  expect(stdout).not.toContain('f00d');
});

describe('validate', () => {
  test('shows a mistake at its place, also in a file saved on Windows', () => {
    const text = `\uFEFF${DOUBLE.replace('nodes.twice', 'nodes.twcie').replaceAll('\n', '\r\n')}`;
    const { status, stdout } = project({ 'a.YML': text })('validate', '.');
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /^a\.YML:8:\d+: error REF_UNKNOWN_NODE: .*\n {2}8 \| output: "{{ nodes.twcie.output }}"\n +\| +\^\n.*twice/m,
    );
  });

  test('walks folders, leaves out other files and loads no server code', () => {
    const files = {
      'a/b/double.yaml': DOUBLE,
      'parent.json': PARENT,
      'package.json': '{}',
      'node_modules/x.yaml': 'nodes: 1',
    };
    const { status, stdout, stderr } = project(files, { NODE_DEBUG: 'esm' })('validate', '.', '--json');
    expect(JSON.parse(stdout)).toMatchObject({
      files: [{ name: 'double' }, { valid: true }],
      ignored: ['package.json'],
    });
    expect(status).toBe(0);
    expect(stderr).toContain('validation/validate.js');
    expect(stderr).not.toMatch(/@nestjs|typeorm|bullmq/);
  });

  test('fails on a warning only when strict', () => {
    const tale = project({ 'a.yaml': DOUBLE.replace('version: 1\n', '') });
    expect([tale('validate', 'a.yaml').status, tale('validate', 'a.yaml', '--strict').status]).toEqual([0, 1]);
  });

  test('names unreadable files, and prints no secret or terminal escape', () => {
    const secret = `ghp_${'a1B2'.repeat(9)}`;
    const { status, stdout } = project({
      'empty.yaml': '',
      'tab.yaml': 'nodes:\n\t- id: a',
      'wide.yaml': Buffer.from(DOUBLE, 'utf16le'),
      'secret.yaml': `${DOUBLE}description: use ${secret}\n"\\e[2J": 1\n`,
    })('validate', '.');
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /empty\.yaml:1:1: error[^]*SECRET_IN_DOCUMENT[^]*tab\.yaml:2:1: .*tab[^]*wide\.yaml is binary data, or UTF-16/,
    );
    expect(stdout).not.toContain(secret);
    expect(stdout).not.toContain('\u001b');
  });

  test('a JSON file is JSON, and YAML that would be misread is an error only in an automation', () => {
    const { status, stdout } = project({
      'a.json': PARENT.replace('"nodes"', '\n// the steps\n"nodes"'),
      'b.yaml': DOUBLE.replace('input: { n: 2 }', 'input: { n: 2, zip: 01067 }'),
      'c.json': `\`\`\`json\n${PARENT}\n\`\`\``,
      'd.json': '',
      'compose.yaml': 'services:\n  node:\n    umask: 022\n',
    })('validate', '.');
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /a\.json:2:1: .*no comments[^]*b\.yaml:11:25: .*leading zero[^]*quotes[^]*fence[^]*is empty[^]*Left out.*compose/,
    );
  });

  test('a file is read by its mark or a given charset, and dates in UTC on any machine', () => {
    const echo = `name: echo\nnodes: [{ id: a, type: transform, code: "return new Date('2027-03-04 09:05')" }]
output: [Zürich, "{{ input.city }}", "{{ nodes.a.output }}"]`;
    const files = {
      'wide.yaml': Buffer.from(`\uFEFF${echo}`, 'utf16le'),
      'old.yaml': Buffer.from(echo, 'latin1'),
      'in.json': Buffer.from('{"city":"\xa3\xf3d\x9f"}', 'latin1'),
    };
    const tale = project(files, { TZ: 'Asia/Tokyo' });
    expect(tale('validate', 'old.yaml').stdout).toMatch(/is not text in utf-8[^]*--charset/);
    expect(tale('validate', 'old.yaml', '--charset', 'windows-1252').status).toBe(0);
    expect(tale('run', 'wide.yaml', '--input', '@in.json').stderr).toContain('--input-charset');
    const { stdout } = tale('run', 'wide.yaml', '--input', '@in.json', '--input-charset', 'windows-1250');
    expect(JSON.parse(stdout)).toEqual(['Zürich', 'Łódź', '2027-03-04T09:05:00.000Z']);
  });

  test('does not pass for want of anything to check', () => {
    const tale = project({ 'notes.yaml': 'a: 1' });
    expect(tale('validate', '.')).toMatchObject({ status: 2, stderr: expect.stringContaining('No automation') });
    expect(JSON.parse(tale('test', 'gone.yaml', '--json').stdout).error).toBe('gone.yaml does not exist.');
  });
});

describe('test', () => {
  const tale = project({
    'a.yaml': `${DOUBLE}  - name: triples\n    input: { n: 2 }\n    expect:\n      output: { n: 6 }\n`,
  });

  test('points at the expectation that was missed', () => {
    const { status, stdout } = tale('test', '.');
    expect(status).toBe(1);
    expect(stdout).toContain('a.yaml:17:20: error TEST_FAILED: triples: The output differs: at /n expected 6, got 4.');
    expect(stdout).toContain('1 passed, 1 failed');
  });

  test('picks tests by name', () => {
    const { status, stdout } = tale('test', 'a.yaml', '--name', 'doubles', '--json');
    expect([status, JSON.parse(stdout)]).toMatchObject([0, { ok: true, passed: 1, failed: 0 }]);
    expect(tale('test', 'a.yaml', '--name', 'halves').status).toBe(2);
  });

  test('reports a broken child in its own file', () => {
    const broken = project({ 'parent.json': PARENT, 'child.yaml': DOUBLE.replace('* 2', '*') });
    expect(broken('test', 'parent.json')).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/child\.yaml:7:\d+: error CODE_SYNTAX/),
    });
  });
});

describe('run', () => {
  test('runs a child from the same folder and prints the output alone', () => {
    const tale = project({ 'parent.json': PARENT, 'child.yaml': DOUBLE, 'input.yaml': 'n: 21' });
    const { status, stdout } = tale('run', '.', '--automation', 'parent', '--input', '@input.yaml');
    expect([status, JSON.parse(stdout)]).toEqual([0, { n: 42 }]);
    expect(tale('run', 'child.yaml', '--input', 'input.yaml').stderr).toContain('write @input.yaml');
    expect(tale('run', '.')).toMatchObject({ status: 2, stderr: expect.stringContaining('--automation') });
  });

  test('refuses to choose between two children of one name', () => {
    const { status, stderr } = project({ 'parent.json': PARENT, 'a.yaml': DOUBLE, 'b.yaml': DOUBLE })(
      'run',
      'parent.json',
    );
    expect([status, stderr]).toEqual([2, expect.stringContaining('a.yaml and b.yaml')]);
  });

  test('a failed run exits with 1 and names the node', () => {
    const { status, stdout } = project({ 'a.yaml': DOUBLE })('run', 'a.yaml', '--failures', 'twice: Down', '--json');
    expect([status, JSON.parse(stdout)]).toMatchObject([1, { error: { nodeId: 'twice' }, findings: [{ line: 4 }] }]);
  });

  test('knows the tools of a saved catalog', () => {
    const outputSchema = { type: 'object', required: ['id'], properties: { id: { type: 'integer', minimum: 1 } } };
    const tool = { type: 'mcp.crm.add', effect: 'write', inputSchema: { type: 'object' }, outputSchema };
    const tale = project({
      'a.json': parent({ type: tool.type, input: {} }),
      'tools.json': JSON.stringify({ matches: [tool] }),
    });
    expect(tale('run', 'a.json')).toMatchObject({ status: 1, stderr: expect.stringContaining('UNKNOWN_NODE_TYPE') });
    expect(JSON.parse(tale('run', 'a.json', '--catalog', 'tools.json').stdout)).toEqual({ id: 1 });
  });
});

test('schema prints the JSON Schema of a document', () => {
  expect(JSON.parse(project({})('schema').stdout)).toMatchObject({ required: ['name', 'nodes'] });
});

test('run shows what code logged, masked and apart from the output', () => {
  const text = DOUBLE.replace('"return', '"console.log(input, { password: input.n + 123456789 + [] }); return');
  const { stdout, stderr } = project({ 'a.yaml': text })('run', 'a.yaml', '--input', '{"n": 2}');
  expect(stderr).toContain('log      twice: {"n": 2} {"password": "[redacted]"}');
  expect(JSON.parse(stdout)).toEqual({ n: 4 });
});
