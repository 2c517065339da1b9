// Every command, from its start to its end.
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../scripts/support/tale-server.mjs';
import { createDatabase } from '../harness/postgres.mjs';
import { unique } from './table.mjs';

function jsonFile(content) {
  const file = join(scratchFolder(), 'given.json');
  writeFileSync(file, JSON.stringify(content));
  return file;
}

const onDocument = (command) => (stage) => ({ args: [command, jsonFile(stage.ours.automation)] });
const ofMember = (command) => (stage) => ({ args: [command, stage.members.at(-3).email] });

/** Each gives the arguments, and any variables beside those of the stage. */
const COMMANDS = {
  '--help': () => ({ args: ['--help'] }),
  schema: () => ({ args: ['schema'] }),
  openapi: () => ({ args: ['openapi', join(scratchFolder(), 'openapi.json')] }),
  validate: onDocument('validate'),
  test: onDocument('test'),
  run: onDocument('run'),
  'audit verify': () => ({ args: ['audit', 'verify'] }),
  'create-key': ofMember('create-key'),
  'reset-password': ofMember('reset-password'),
  'servers export': () => ({ args: ['servers', 'export', scratchFolder(), '--org', 'default'] }),
  'servers import': ({ ours }) => ({
    args: [
      'servers',
      'import',
      jsonFile({ mcpServers: { [unique()]: { url: ours.upstream.url } } }),
      '--org',
      'default',
    ],
  }),
  'apis export': () => ({ args: ['apis', 'export', scratchFolder(), '--org', 'default'] }),
  pull: ({ tale }) => ({
    args: ['pull', scratchFolder()],
    env: { TALE_URL: tale.server.url, TALE_API_KEY: tale.env.TALE_INIT_API_KEY, TALE_ORG_SLUG: 'default' },
  }),
  backup: (stage) => ({ args: ['backup', (stage.backup = join(scratchFolder(), 'backup'))] }),
  restore: async (stage) => ({ args: ['restore', stage.backup], env: { DATABASE_URL: await createDatabase() } }),
  'rotate-key'({ tale: { env } }) {
    const given = { ...env, TALE_NEW_ENCRYPTION_KEY: randomBytes(32).toString('base64') };
    env.TALE_ENCRYPTION_KEY = given.TALE_NEW_ENCRYPTION_KEY;
    return { args: ['rotate-key'], env: given };
  },
};

const serve = {
  name: 'tale-mcp serve, until ready',
  async prepare({ tale }) {
    await tale.server.stop();
    return () => tale.restart();
  },
};

export function commandCases() {
  const others = Object.entries(COMMANDS).map(([command, callOn]) => ({
    name: `tale-mcp ${command}`,
    async prepare(stage) {
      const { args, env } = await callOn(stage);
      return async () => {
        const { code, stdout, stderr } = await stage.tale.command(args, { env });
        if (code !== 0) throw new Error(stdout + stderr);
      };
    },
  }));
  return [serve, ...others];
}
