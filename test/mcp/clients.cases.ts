import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import * as current from '@modelcontextprotocol/client';
import { Client as FirstClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as FirstTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { stringify } from 'yaml';
import { chain } from '../support/documents.ts';
import { OWNER } from '../support/installation.ts';
import { Program } from '../support/processes.ts';
import { MCP, MODERN, type Served } from './wire.ts';

const INFO = { name: 'official', version: '1.0.0' };

export function clientCases(tale: Served) {
  /** Runs each curl command of a file in a shell, as it is written there. */
  async function runCurls(path: string) {
    const commands = readFileSync(new URL(path, import.meta.url), 'utf8').match(/^curl (.*\\\n)*.*/gm);
    const env = { TALE_URL: tale().server.url, TALE_API_KEY: OWNER.key, TALE_ORG_SLUG: 'default' };
    const results = [];
    for (const command of commands) {
      const shell = new Program('sh', ['-c', command], env);
      expect(await shell.ended).toBe(0);
      results.push(JSON.parse(shell.stdout).result);
    }
    return results;
  }

  test("the curl examples of Tale's page work as written", async () => {
    expect(await runCurls('published-examples.sh')).toMatchObject([
      { protocolVersion: '2025-11-25', serverInfo: { name: 'tale-platform' } },
      { isError: false, content: [{ text: expect.stringContaining('forEach') }] },
      { supportedVersions: expect.arrayContaining([MODERN]), resultType: 'complete' },
    ]);
  });

  test('the curl examples of our page work as written', async () => {
    expect(await runCurls('../../docs/mcp-endpoint.md')).toMatchObject([
      { structuredContent: { automations: expect.any(Array) } },
      { structuredContent: { docs: expect.any(String) }, resultType: 'complete' },
    ]);
  });

  test.each([
    [
      '2.x, stateless',
      () => new current.Client(INFO, { versionNegotiation: { mode: 'auto' } }),
      current.StreamableHTTPClientTransport,
      INFO.name,
    ],
    ['2.x, with a handshake', () => new current.Client(INFO), current.StreamableHTTPClientTransport, null],
    ['1.x', () => new FirstClient(INFO), FirstTransport, null],
  ])('the official client %s goes from the docs to a finished run', async (label, create, Transport, clientName) => {
    const client: any = create();
    const errors = [];
    client.onerror = (error) => errors.push(error);
    await client.connect(
      new Transport(new URL(tale().server.url + MCP), { requestInit: { headers: tale().owner.headers } }),
    );
    // From here on the client checks each answer against the tool's output schema.
    await client.listTools();
    const call = async (name: string, args: object) =>
      JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
    const name = label.replaceAll(/\W+/g, '-').replace(/^/, 'client-');
    const automation = stringify(chain(name));
    const input = { n: 0 };

    expect((await call('get_docs', {})).docs).toContain('transform');
    expect((await call('validate_automation', { automation })).valid).toBe(true);
    expect((await call('run_automation', { automation, input })).output).toEqual({ n: 10 });
    const { version } = await call('save_automation', { automation, create: true });
    expect((await call('run_deployed', { name, input })).code).toBe('AUTOMATION_NOT_DEPLOYED');
    await call('deploy_automation', { name, version });
    const { runId } = await call('run_deployed', { name, input });
    expect((await call('get_run', { runId })).run).toMatchObject({ status: 'success', output: { n: 10 } });
    expect((await call('get_run', { runId: 'absent' })).code).toBe('RUN_NOT_FOUND');
    const { contents } = await client.readResource({ uri: `tale://automations/${name}` });
    expect(JSON.parse(contents[0].text).clientName).toBe(clientName);
    expect((await client.getPrompt({ name: 'debug_failed_run', arguments: { runId } })).messages).toHaveLength(2);
    expect(errors).toEqual([]);
    await client.close();
  });
}
