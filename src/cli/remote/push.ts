import type { DeployList } from '../../automations/deployments/deploy-request.js';
import type { DeployedList } from '../../automations/schemas.js';
import type { RefusalBody } from '../../common/refusal.js';
import type { Issue } from '../../engine/document/issue.js';
import type { TestReport } from '../../engine/testing/run-tests.js';
import { badArgument, noAutomationIn, type SourceFile } from '../offline/files.js';
import { type Finding, syntaxFinding, toFindings, withoutSecrets } from '../offline/findings.js';
import { printJson } from '../offline/report.js';
import { testFindings } from '../offline/test-findings.js';
import { chosen, type Folder, type LocalFile, readFolder } from './folder.js';
import { Lineage } from './lineage.js';
import { printPush, type PushReport, type Refused } from './push-report.js';
import { DeployRefused, RemoteServer, type Stored } from './remote-server.js';

export interface PushOptions {
  only?: string[];
  json?: boolean;
  allowHttp?: boolean;
  dryRun?: boolean;
  force?: boolean;
  delete?: string[];
  prune?: boolean;
  showAddresses?: boolean;
  message?: string;
  commit?: string;
}

type ChangedFile = LocalFile & { changed: SourceFile };

/** An entry of a refused deploy. */
interface RefusedEntry extends RefusalBody {
  index: number;
  errors?: Issue[];
  report?: TestReport;
  also?: RefusalBody[];
}

export async function push(path: string, options: PushOptions): Promise<boolean> {
  const server = new RemoteServer(options.allowHttp);
  const stored = await server.sources();
  const folder = readFolder(path, stored);
  const lineage = new Lineage(path, server.label);
  // An empty folder is more likely a wrong path than a wish to prune everything.
  if (folder.files.size + folder.faults.length === 0 && !options.delete) throw noAutomationIn([path]);

  const report: PushReport = {
    ok: false,
    server: server.label,
    dryRun: options.dryRun ?? false,
    commit: options.commit ?? lineage.checkout.commit,
    automations: [],
    unchanged: [],
    deleted: [],
    withoutFile: [],
    live: [],
    refused: [],
    errors: [...folder.faults],
    ignored: folder.ignored,
  };
  if (folder.faults.length === 0) await pushFolder({ server, stored, folder, lineage }, options, report);
  if (options.json) printJson(report);
  else printPush(report);
  return report.ok;
}

interface Sides {
  server: RemoteServer;
  stored: Map<string, Stored>;
  folder: Folder;
  lineage: Lineage;
}

async function pushFolder(sides: Sides, options: PushOptions, report: PushReport): Promise<void> {
  const { server, stored, folder, lineage } = sides;
  const files = chosen(folder.files.keys(), options.only, 'in the folder').map((name) => folder.files.get(name)!);
  const sent = files.filter((file): file is ChangedFile => file.changed !== undefined);
  const deletions = deletionsOf(sides, options);
  report.unchanged = files.filter(({ changed }) => !changed).map(({ name }) => name);
  report.withoutFile = [...stored.values()]
    .filter((one) => one.deployed && !options.only && !folder.files.has(one.name) && !deletions.includes(one))
    .map(({ name }) => name);

  const replaced: { name: string; path?: string; text?: string }[] = options.force ? [] : [...sent, ...deletions];
  for (const { name, path, text } of replaced) {
    const unseen = stored.has(name) ? lineage.unseen(stored.get(name)!, text) : undefined;
    const force = path ? `replace it, push with --force --only ${name}` : 'delete it all the same, add --force';
    if (unseen) report.refused.push({ name, file: path, ...unseen, hint: `${unseen.hint} To ${force}.` });
  }
  // The server does not know a file's format, and would take YAML in a .json file.
  for (const { path, changed } of sent)
    if (!changed.parsed.ok) report.errors.push(syntaxFinding(path, changed.parsed.problem));
  if (report.errors.length > 0) return;

  const list: DeployList = {
    automations: sent.map(({ name, text }) => ({
      automation: text,
      baseVersion: stored.get(name)?.latest.version,
      expectedDeployedVersion: stored.get(name)?.deployed?.version ?? null,
    })),
    delete: deletions.map(({ name, latest }) => ({ name, expectedLatestVersion: latest.version })),
    message: options.message,
    commit: report.commit,
    // A push that is refused here is still checked, so that one report has every fault.
    dryRun: report.dryRun || report.refused.length > 0,
    refuseBlocked: true,
    unchanged: report.unchanged,
  };
  try {
    const answer = await server.deploy(list);
    report.ok = report.refused.length === 0;
    if (report.ok || report.dryRun) Object.assign(report, outcomeOf(answer, sent, options));
  } catch (error) {
    if (!(error instanceof DeployRefused)) throw error;
    addRefusal(report, error.body, sent);
  }
}

/** A name that the server no longer has is passed over, so that a job can run again. */
function deletionsOf({ stored, folder, lineage }: Sides, { delete: names = [], prune }: PushOptions): Stored[] {
  const kept = names.map((name) => folder.files.get(name)).find(Boolean);
  if (kept) throw badArgument(`--delete ${kept.name}: ${kept.path} still holds it.`, 'Remove that file first.');
  return [...stored.values()].filter(
    (one) => names.includes(one.name) || (prune && !folder.files.has(one.name) && lineage.wasHere(one)),
  );
}

function outcomeOf(
  { automations, deleted, live }: DeployedList,
  sent: ChangedFile[],
  { showAddresses }: PushOptions,
): Pick<PushReport, 'automations' | 'deleted' | 'live'> {
  return {
    automations: automations.map(({ index, warnings, triggers = {}, diff, ...outcome }) => ({
      ...outcome,
      file: sent[index]!.path,
      warnings: toFindings(sent[index]!.changed, warnings as Issue[]),
      triggers: Object.entries(triggers).map(([key, { url, ...trigger }]) => ({
        key,
        ...trigger,
        ...(url && (showAddresses ? { url } : { addressWithheld: true })),
      })),
      // A deployed text may be older than the check that keeps secrets out of documents.
      diff: diff?.replaceAll(
        /^([-+ ])(.+)$/gm,
        (_, mark: string, line: string) => mark + (withoutSecrets(line) || '[secret]'),
      ),
    })),
    deleted,
    live,
  };
}

function addRefusal(report: PushReport, body: RefusalBody, sent: ChangedFile[]): void {
  const entries = (body.automations ?? []) as RefusedEntry[];
  report.live = (body.live ?? []) as PushReport['live'];
  if (entries.length === 0) report.refused.push(refusedOf(body));
  for (const entry of entries) {
    const { name, path, changed } = sent[entry.index]!;
    const failures: Finding[] = entry.report?.results.flatMap((result) => testFindings(changed, result)) ?? [];
    report.errors.push(...toFindings(changed, entry.errors ?? []), ...failures);
    report.refused.push(...[entry, ...(entry.also ?? [])].map((one) => ({ name, file: path, ...refusedOf(one) })));
  }
}

const RACED = 'Someone changed it on the server during this push. Push again.';

/** The server's hints for these speak to a caller of its tools. */
const HINTS: Record<string, string | undefined> = {
  INVALID_BODY: 'Check the options. Of more than 1,000 changed files, push some first with --only.',
  AUTOMATION_INVALID: undefined,
  AUTOMATION_TESTS_FAILING: undefined,
  AUTOMATION_CALLER_TESTS_FAILING: 'Keep what callers rely on, or change their files in the same push.',
  AUTOMATION_LIVE_BLOCKED: 'Set that up on this server, change the file, or push the others with --only.',
  AUTOMATION_NAME_TAKEN: 'It was made during this push, or is in a project that this key cannot see.',
  AUTOMATION_VERSION_STALE: RACED,
  AUTOMATION_DEPLOYMENT_STALE: RACED,
};

function refusedOf({ code, error, hint }: RefusalBody): Refused {
  return { code, message: error, hint: code in HINTS ? HINTS[code] : hint };
}
