import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isJsonObject, type Json } from '../../common/json.js';
import { isValidJson, parseDocument, plainText } from '../../engine/document/parse-document.js';
import { isExternal } from '../../engine/catalog/external.js';
import { formatOf } from '../offline/files.js';
import { type Finding, formatFinding } from '../offline/findings.js';
import { print, printJson } from '../offline/report.js';
import { PINS_FILE_NAME } from '../pins/pins-file-name.js';
import { pinsFilePath, writePinsFile } from '../pins/write-pins-file.js';
import { makeFolder, writeText } from '../write-text.js';
import { chosen, type Folder, type LocalFile, newPathFor, readFolder } from './folder.js';
import { Lineage, unseenDraft } from './lineage.js';
import { formatRefused, type Refused } from './push-report.js';
import { RemoteServer, type Stored } from './remote-server.js';

export interface PullOptions {
  only?: string[];
  json?: boolean;
  allowHttp?: boolean;
  force?: boolean;
}

/** What --json prints. */
interface PullReport {
  ok: boolean;
  server: string;
  written: { name: string; version: number; file: string }[];
  unchanged: string[];
  /** Files with changes that are yet to be pushed. */
  kept: string[];
  /** Files that changed on both sides. */
  refused: Refused[];
  /** Automations whose latest version is not deployed, and so not pulled. */
  drafts: string[];
  /** Files whose automation is not deployed. */
  notDeployed: string[];
  /** The file of pinned tools and operations, if any are used. */
  pins?: string;
  errors: Finding[];
}

export async function pull(path: string, options: PullOptions): Promise<boolean> {
  const server = new RemoteServer(options.allowHttp);
  const stored = await server.sources({ history: true });
  if (!existsSync(path)) makeFolder(path);
  const folder = readFolder(path, stored);
  const report: PullReport = {
    ok: false,
    server: server.label,
    written: [],
    unchanged: [],
    kept: [],
    refused: [],
    drafts: [],
    notDeployed: [],
    errors: folder.faults,
  };
  // A file that cannot be read may be any automation's, and that one would get a second file.
  if (folder.faults.length === 0) await pullFolder({ path, server, stored, folder }, options, report);
  if (options.json) printJson(report);
  else printPull(report);
  return report.ok;
}

async function pullFolder(
  { path, server, stored, folder }: { path: string; server: RemoteServer; stored: Map<string, Stored>; folder: Folder },
  { only, force }: PullOptions,
  report: PullReport,
): Promise<void> {
  const lineage = new Lineage(path, server.label);
  const { lock } = lineage;
  const wanted = chosen(stored.keys(), only, 'on the server').map((name) => stored.get(name)!);
  const texts = [
    ...wanted.map(({ deployed }) => deployed?.source ?? ''),
    ...[...folder.files.values()].map(({ text }) => text),
  ];
  report.pins = await pullPins(server, join(path, PINS_FILE_NAME), texts);

  for (const one of wanted) {
    const { name, deployed } = one;
    const file = folder.files.get(name);
    if (unseenDraft(one, file?.text)) report.drafts.push(name);
    if (deployed?.source === undefined) continue;
    if (file && !file.changed) {
      report.unchanged.push(name);
      lock.note(one);
      continue;
    }
    if (!file || force || lineage.isBehind(one, file.text)) {
      report.written.push({ name, version: deployed.version, file: writeSource(path, name, deployed.source, file) });
      lock.note(one);
      continue;
    }
    const unseen = lineage.unseenDeployment(one);
    if (!unseen) report.kept.push(file.path);
    else {
      const message = `${unseen.message} The file has changed too, and was left alone.`;
      const hint = `Commit it, pull with --force --only ${name}, and merge the two with git.`;
      report.refused.push({ name, file: file.path, code: unseen.code, message, hint });
    }
  }
  if (!only)
    report.notDeployed = [...folder.files.values()]
      .filter(({ name }) => !stored.get(name)?.deployed)
      .map((file) => file.path);
  lock.forgetAllBut(stored);
  lock.write();
  report.ok = report.refused.length === 0;
}

/** Gives the path. A .json file cannot hold YAML, so it makes way for a new one. */
function writeSource(folder: string, name: string, text: string, file?: LocalFile): string {
  const fits = file && (formatOf(file.path) !== 'json' || isValidJson(plainText(text)));
  const path = fits ? file.path : newPathFor(folder, name, text);
  makeFolder(dirname(path));
  writeText(path, text);
  if (file && !fits) rmSync(file.path);
  return path;
}

async function pullPins(server: RemoteServer, target: string, texts: string[]): Promise<string | undefined> {
  const names = new Set(
    [...new Set(texts)].flatMap((text) => {
      const parsed = parseDocument(text);
      return pinnedNamesIn((parsed.ok ? parsed.value : parsed.misread) ?? null);
    }),
  );
  if (names.size === 0) return undefined;
  writePinsFile(pinsFilePath(target), await server.pins([...names]));
  return target;
}

/** Node types and agents' grants. An MCP server comes whole, but an API may have thousands of operations. */
function pinnedNamesIn(value: Json): string[] {
  if (Array.isArray(value) || isJsonObject(value)) return Object.values(value).flatMap(pinnedNamesIn);
  if (typeof value !== 'string' || !isExternal(value) || !/^[!-~]{1,300}$/.test(value)) return [];
  return [/^mcp\.[^.]+/.exec(value)?.[0] ?? value];
}

function printPull({
  ok,
  server,
  written,
  unchanged,
  kept,
  refused,
  drafts,
  notDeployed,
  pins,
  errors,
}: PullReport): void {
  for (const finding of errors) print(formatFinding(finding));
  if (errors.length > 0) return print('Nothing was pulled. Fix or remove these files first.');
  for (const { name, version, file } of written) print(`${file}: version ${version} of ${name}`);
  if (pins) print(`${pins}: the pinned tools and operations`);
  const lists = {
    'Kept, as their changes are not pushed yet': kept,
    'Not deployed on this server': notDeployed,
    'These have a draft on the server, which is not pulled': drafts,
  };
  for (const [heading, items] of Object.entries(lists)) if (items.length > 0) print(`${heading}: ${items.join(', ')}`);
  for (const one of refused) print(formatRefused(one));
  const conflicts = ok ? '' : `, ${refused.length} changed on both sides`;
  print(`Pulled from ${server}: ${written.length} written, ${unchanged.length} unchanged${conflicts}.`);
}
