import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import type { Actor } from '../../auth/actor.js';
import { Refusal } from '../../common/refusal.js';
import { applyEdits } from '../../engine/diff/edits.js';
import { sameContent } from '../../engine/diff/version-diff.js';
import type { Automation } from '../../engine/document/automation.js';
import type { Issue } from '../../engine/document/issue.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { newId } from '../../infra/ids.js';
import { Checker, invalidDocument, toVerdict } from '../authoring/checker.js';
import {
  type AutomationRow,
  createAutomations,
  findAutomation,
  lockAutomation,
  nameTaken,
  requireAutomation,
  versionStale,
} from '../automation-lookup.js';
import type { LiveCall } from '../schemas.js';
import type { SaveRequest } from './save-request.js';
import { type LoadedVersion, VersionStore } from './version-store.js';
import { carriedFields, contentOf, type Draft, type Package, VersionWriter } from './version-writer.js';

export interface Saved {
  name: string;
  version: number;
  testsPassed?: boolean;
  failingTests?: { name: string; message?: string }[];
  warnings: Issue[];
  live: LiveCall[];
  carried: string[];
  baseVersionChecked: boolean;
  unchanged?: true;
}

type Appended = Pick<Saved, 'version' | 'carried' | 'unchanged'>;

/** Appends versions. A save changes nothing that is live. */
@Injectable()
export class SavesService {
  constructor(
    private readonly db: Database,
    private readonly checker: Checker,
    private readonly versions: VersionStore,
    private readonly writer: VersionWriter,
    private readonly audit: AuditService,
  ) {}

  async save(actor: Actor, given: SaveRequest): Promise<Saved> {
    const { request, from } = await this.withDocument(actor, given);
    const checked = await this.checker.validate(actor, request.automation, {
      isStored: request.restoreVersion !== undefined,
    });
    const { environment, validation } = checked;
    const { automation, errors, warnings } = validation;
    const live = await this.checker.foresee(actor, checked);
    if (!automation) throw invalidDocument(errors, { errors, warnings, live });
    if (request.name !== undefined && automation.name !== request.name) {
      throw new Refusal('invalid', 'EDIT_INVALID', 'Edits cannot change the name.', {
        hint: 'Save the document under the new name.',
      });
    }
    const report = automation.tests?.length
      ? (await this.checker.test(actor, { automation, environment })).report
      : undefined;
    const tests = report ? toVerdict(report, 'save') : null;
    const source =
      typeof request.automation === 'string'
        ? request.automation
        : await this.checker.carrySource(from ?? (await this.latestOf(actor, automation)), automation);
    const appended = await this.db.transaction((tx) => this.append(tx, actor, { automation, source, tests, request }));
    return {
      name: automation.name,
      ...appended,
      testsPassed: report && report.failed === 0,
      failingTests: tests?.failing?.map(({ name, message }) => ({ name, message })),
      warnings,
      live,
      baseVersionChecked: request.baseVersion !== undefined,
    };
  }

  /** Turns edits and restores into a save of a whole document. */
  private async withDocument(
    actor: Actor,
    request: SaveRequest,
  ): Promise<{ request: SaveRequest; from?: LoadedVersion }> {
    const { name, edits, restoreVersion, baseVersion } = request;
    if (name === undefined) return { request };
    const row = await requireAutomation(this.db, actor, name);
    requireBase(row, baseVersion);
    const from = await this.versions.load(row, restoreVersion ?? 'latest');
    const automation = (edits ? applyEdits(from.automation, edits) : from.automation) as SaveRequest['automation'];
    const { settings, taskContract, presentation } = from as Package;
    return { request: { ...request, automation, ...(!edits && { settings, taskContract, presentation }) }, from };
  }

  private async latestOf(actor: Actor, { name }: Automation): Promise<LoadedVersion | undefined> {
    const row = await findAutomation(this.db, actor, name);
    return row && (await this.versions.latestOf([row])).get(row.id);
  }

  private async append(tx: Transaction, actor: Actor, checked: Omit<Draft, 'row' | 'latest'>): Promise<Appended> {
    const { automation, request } = checked;
    const draft: Draft = { ...checked, ...(await this.lockOrCreate(tx, actor, automation.name, request)) };
    const { latest } = draft;
    const [content, carried] = [contentOf(draft), carriedFields(draft)];
    if (request.restoreVersion && latest && sameContent(latest, content))
      return { version: latest.version, carried, unchanged: true };
    await this.audit.recordAll(tx, actor, await this.writer.append(tx, actor, [draft]));
    return { version: content.version, carried };
  }

  private async lockOrCreate(
    tx: Transaction,
    actor: Actor,
    name: string,
    request: SaveRequest,
  ): Promise<Pick<Draft, 'row' | 'latest'>> {
    const isNew = (await createAutomations(tx, actor, [{ id: newId('aut'), name }])).length === 0;
    if (!isNew && (request.create || !(await findAutomation(tx, actor, name)))) throw nameTaken(name);
    const row = await lockAutomation(tx, actor, name);
    requireBase(row, request.baseVersion);
    return { row, latest: isNew ? undefined : await this.versions.load(row, 'latest', tx) };
  }
}

function requireBase(row: AutomationRow, baseVersion: number | undefined): void {
  if (baseVersion !== undefined && baseVersion !== row.latestVersion) throw versionStale(row);
}
