import type { Command } from 'commander';
import { PINS_FILE_NAME } from './pins-file-name.js';

const ORG_HELP = 'the organization, if there are several';

export function registerServerCommands(program: Command): void {
  const servers = program.command('servers').description('register and export external MCP servers');

  servers
    .command('import')
    .argument('<file>', "the client's JSON configuration")
    .description('register the entries of an mcpServers file of Claude Code, Claude Desktop or Cursor')
    .option('--org <slug>', ORG_HELP)
    .action(async (file: string, { org }: { org?: string }) => (await import('./import.js')).importServers(file, org));

  servers
    .command('export')
    .argument('[path]', 'where to write it (default: the current folder)')
    .description(`write the pinned tools to ${PINS_FILE_NAME} in a folder, where validate, test and run read them`)
    .option('--org <slug>', ORG_HELP)
    .action(async (path: string | undefined, { org }: { org?: string }) =>
      (await import('./export.js')).exportServers(path ?? '.', org),
    );
}
