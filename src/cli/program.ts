import { fileURLToPath } from 'node:url';
import { Command, Option } from 'commander';
import type { RestoreOptions } from '../backup/restore.js';
import type { ProcessRole } from '../infra/config/config.js';
import { PACKAGE_VERSION } from '../infra/package.js';
import type { NewKeyDto } from '../people/keys/new-key.dto.js';
import type { ResetPasswordOptions } from './reset-password.js';
import { registerApiCommands } from './apis/commands.js';
import { registerOfflineCommands } from './offline/commands.js';
import { registerRemoteCommands } from './remote/commands.js';
import { registerServerCommands } from './servers/commands.js';

const ENVIRONMENT_HELP = `
Environment:
  TALE_DATA_DIR        the embedded database and its key (default: .tale)
  DATABASE_URL         a PostgreSQL server to use instead
  TALE_ENCRYPTION_KEY  32 bytes in base64, required with DATABASE_URL
  REDIS_URL            a Redis server to carry the queue
  HOST, PORT           where to listen (default: 127.0.0.1 and 3000)
  TALE_URL             the origin that clients reach
The rest are in ${fileURLToPath(new URL('../../../docs/operations.md', import.meta.url))}`;

/** Each command imports what it needs when it runs, so that the offline ones load no server code. */
export function createProgram(): Command {
  const program = new Command('tale-mcp')
    .description('Write, test, deploy and debug durable automations over MCP.')
    .version(PACKAGE_VERSION)
    .showHelpAfterError()
    .addHelpText('after', ENVIRONMENT_HELP);

  program.commandsGroup('On an installation:');
  program
    .command('serve')
    .description('run the server')
    .addOption(
      new Option('--role <role>', 'answer requests, run jobs, or both')
        .choices(['all', 'api', 'worker'])
        .default('all'),
    )
    .addHelpText('after', ENVIRONMENT_HELP)
    .action(async ({ role }: { role: ProcessRole }) => (await import('./serve.js')).serve(role));

  program
    .command('backup')
    .description('write the whole database to a new file, whether or not a server is running')
    .argument('<file>', 'the file to write; it does not hold the encryption key')
    .action(async (file: string) => (await import('./backup.js')).backupCommand(file));

  program
    .command('restore')
    .description('fill an empty database, embedded or PostgreSQL, from a backup')
    .argument('<file>', 'a backup; its encryption key must be in TALE_ENCRYPTION_KEY or the data folder')
    .option('--resume', 'hold no run back: for a move, when the old installation was stopped before the backup')
    .action(async (file: string, options: RestoreOptions) =>
      (await import('./backup.js')).restoreCommand(file, options),
    );

  program
    .command('rotate-key')
    .description('replace the encryption key with TALE_NEW_ENCRYPTION_KEY, or with a generated one in the data folder')
    .action(async () => (await import('./rotate-key.js')).rotateKey());

  program
    .command('reset-password')
    .description('give a person a new password, printed once, and end their sessions, keys and assistants')
    .argument('<email>', 'the address that the person signs in with')
    .option('--password-stdin', 'read the password from standard input instead of generating one')
    .option('--clear-second-factor', 'also remove their authenticator and recovery codes')
    .option(
      '--keep-keys',
      'leave their API keys and connected assistants working: for a password that was only forgotten',
    )
    .action(async (email: string, options: ResetPasswordOptions) =>
      (await import('./reset-password.js')).resetPassword(email, options),
    );

  program
    .command('create-key')
    .description('create an API key for a person, and print it once')
    .argument('<email>', 'the address that the person signs in with')
    .option('--name <name>', 'what the key is for', 'Operator key')
    .option('--scopes <scopes...>', 'without them, the key has all the rights of its holder')
    .option('--expires-in-days <days>', 'without it, the key does not expire', Number)
    .action(async (email: string, options: NewKeyDto) => (await import('./create-key.js')).createKey(email, options));

  program
    .command('audit')
    .description('work with the audit log')
    .command('verify')
    .description('check each audit chain and name its first altered or missing event')
    .option('--org <slug>', 'only this organization')
    .action(async ({ org }: { org?: string }) => (await import('./verify-audit.js')).verifyAudit(org));

  registerServerCommands(program);
  registerApiCommands(program);

  program.commandsGroup('Between a folder and a running server:');
  registerRemoteCommands(program);

  program.commandsGroup('Without a database:');
  registerOfflineCommands(program);

  program
    .command('openapi')
    .description('write the OpenAPI document of the REST routes')
    .argument('[file]', 'where to write it (default: standard output)')
    .action(async (file?: string) => (await import('./write-openapi.js')).writeOpenApi(file));

  return program.helpCommand(true);
}
