import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { StartError } from '../../infra/start-error.js';
import { ServerStore } from '../../mcp-servers/registry/server-store.js';
import { isFolder } from '../offline/files.js';
import type { PinsFile } from '../offline/pins-file.js';
import { withService } from '../with-service.js';
import { writeText } from '../write-text.js';
import { chooseOrganization } from './choose-organization.js';
import { PINS_FILE_NAME } from './pins-file-name.js';

/** Holds names and tool definitions only: a URL or a command line can hold a key. */
export async function exportServers(target: string, slug: string | undefined): Promise<void> {
  const path = !target.endsWith('.json') && isFolder(target) ? join(target, PINS_FILE_NAME) : target;
  if (existsSync(path) && !readFileSync(path, 'utf8').includes('"pinnedServers"')) {
    throw new StartError(`${path} is not an earlier export, so it was left alone.`);
  }
  const servers = await withService(ServerStore, async (store, db) => store.all(await chooseOrganization(db, slug)));
  const file: PinsFile = {
    pinnedServers: servers.map(({ name, tools }) => ({
      name,
      tools: tools.flatMap(({ pin }) => pin?.definition ?? []).sort((a, b) => (a.name < b.name ? -1 : 1)),
    })),
  };
  writeText(path, `${JSON.stringify(file, null, 2)}\n`);
  for (const { name, tools } of file.pinnedServers) console.log(`${name}: ${tools.length} tools`);
  console.log(`Wrote ${path}.`);
}
