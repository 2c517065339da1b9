import { dirname, resolve } from 'node:path';
import { type Automation, automationSchema } from '../../engine/document/automation.js';
import type { Issue } from '../../engine/document/issue.js';
import type { Environment } from '../../engine/environment.js';
import { findSourceSecrets } from '../../engine/validation/source-secrets.js';
import { isExternal } from '../../engine/catalog/external.js';
import { validateAutomation, type ValidationReport } from '../../engine/validation/validate.js';
import { loadCatalog } from './catalog-file.js';
import {
  badArgument,
  type CharsetOption,
  charsetOption,
  isFolder,
  listFiles,
  noAutomationIn,
  readSourceFile,
  type SourceFile,
} from './files.js';
import { type Finding, isError, syntaxFinding, toFindings } from './findings.js';
import { PinnedCatalogs } from './pins-file.js';
import type { CommonOptions } from './report.js';

export interface CheckedFile {
  file: SourceFile;
  findings: Finding[];
  omitted?: ValidationReport['omitted'];
  /** Present if the file itself is valid. */
  automation?: Automation;
  environment: Environment;
  children: Set<SourceFile>;
}

/** The files that a command was given, standing in for a server's saved automations. */
export class Workspace {
  readonly files: SourceFile[];
  /** Files in the given folders that are no automations. */
  readonly ignored: string[];
  private readonly catalogs: PinnedCatalogs;
  private readonly charset: CharsetOption;
  private readonly sources = new Map<string, SourceFile>();
  private readonly folders = new Map<string, SourceFile[]>();
  private readonly checks = new Map<SourceFile, Promise<CheckedFile>>();

  constructor(paths: readonly string[], { catalog, charset }: CommonOptions) {
    this.catalogs = new PinnedCatalogs(loadCatalog(catalog));
    this.charset = charsetOption('--charset', charset);
    const named = new Set(paths.filter((path) => !isFolder(path)).map((path) => this.source(path)));
    const found = paths.flatMap((path) => (isFolder(path) ? listFiles(path, true) : [path]));
    const all = [...new Set(found.map((path) => this.source(path)))];
    const counts = (file: SourceFile): boolean => named.has(file) || file.looksLikeAutomation;
    this.files = all.filter(counts);
    this.ignored = all.filter((file) => !counts(file)).map(({ path }) => path);
    if (this.files.length === 0) throw noAutomationIn(paths);
  }

  check(file: SourceFile): Promise<CheckedFile> {
    const check = this.checks.get(file) ?? this.validate(file);
    this.checks.set(file, check);
    return check;
  }

  /** The files, then every child that they reach. A server holds only valid children; a folder may not. */
  async checkWithChildren(files: readonly SourceFile[]): Promise<CheckedFile[]> {
    const reached = new Set(files);
    const checked: CheckedFile[] = [];
    for (const file of reached) {
      const check = await this.check(file);
      checked.push(check);
      for (const child of check.children) reached.add(child);
    }
    return checked;
  }

  /** All that keeps a file from running: its own errors and its children's. */
  async errorsReachedFrom(file: SourceFile): Promise<Finding[]> {
    return (await this.checkWithChildren([file])).flatMap(({ findings }) => findings.filter(isError));
  }

  private async validate(file: SourceFile): Promise<CheckedFile> {
    const children = new Set<SourceFile>();
    const environment: Environment = {
      catalog: this.catalogs.of(dirname(file.path)),
      loadChild: async (name) => {
        const child = this.findChild(file, name);
        if (child) children.add(child);
        if (!child?.parsed.ok) return undefined;
        const { value } = child.parsed;
        return automationSchema.safeParse(value).success ? (value as Automation) : undefined;
      },
    };
    const { parsed, path } = file;
    if (!parsed.ok) return { file, findings: [syntaxFinding(path, parsed.problem)], environment, children };
    // As text, a string would be read as a document once more.
    const document = typeof parsed.value === 'string' ? null : parsed.value;
    const { errors, warnings, omitted, automation } = await validateAutomation(document, environment);
    const secrets = findSourceSecrets(parsed.text, errors);
    const findings = toFindings(file, [...errors.map(withOfflineHint), ...secrets, ...warnings]);
    return { file, findings, omitted, automation: secrets.length > 0 ? undefined : automation, environment, children };
  }

  /** A file in the parent's own folder, else any of the given files. Files have no versions, so a pin is ignored. */
  private findChild(parent: SourceFile, name: string): SourceFile | undefined {
    for (const candidates of [this.siblingsOf(parent), this.files]) {
      const [child, twin] = candidates.filter((file) => file.looksLikeAutomation && file.name === name);
      if (child && twin) throw badArgument(`${child.path} and ${twin.path} are both named "${name}".`, 'Rename one.');
      if (child) return child;
    }
    return undefined;
  }

  private siblingsOf(file: SourceFile): SourceFile[] {
    const folder = dirname(file.path);
    const siblings = this.folders.get(folder) ?? listFiles(folder, false).map((path) => this.source(path));
    this.folders.set(folder, siblings);
    return siblings;
  }

  private source(path: string): SourceFile {
    const file = this.sources.get(resolve(path)) ?? readSourceFile(path, this.charset);
    this.sources.set(resolve(path), file);
    return file;
  }
}

/** The engine's hints name tools, and whoever works on files has none. */
function withOfflineHint(issue: Issue): Issue {
  const { code, params } = issue;
  const withHint = (hint: string): Issue => ({
    ...issue,
    hint: typeof params.suggestion === 'string' ? `Did you mean \`${params.suggestion}\`? ${hint}` : hint,
  });
  if (code === 'UNKNOWN_NODE_TYPE' && isExternal(params.type as string))
    return withHint(
      'Files know only the tools and operations that `tale-mcp pull` or `tale-mcp servers export` last wrote beside them.',
    );
  if (code === 'SUBAUTOMATION_NOT_FOUND')
    return withHint("Put the child's file in the same folder, or correct its name.");
  return /\b(search|get)_catalog\b/.test(issue.hint ?? '')
    ? withHint('`tale-mcp schema` lists every node type, with its input.')
    : issue;
}
