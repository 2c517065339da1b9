import type { Json } from '../../common/json.js';
import { type Analysis, reportAnalysis } from '../analysis/analysis-report.js';
import { Flow } from '../analysis/flow.js';
import type { Automation } from '../document/automation.js';
import type { Issue } from '../document/issue.js';
import { type DocumentProblem, parseDocument } from '../document/parse-document.js';
import type { Environment } from '../environment.js';
import { hasCycle } from '../plan/nesting.js';
import { planAutomation } from '../plan/plan.js';
import { inferPlan } from '../types/infer-plan.js';
import { reportTypes, type TypesReport } from '../types/types-report.js';
import { findUnfit, leastBytes } from '../values/fit.js';
import { Children } from './children.js';
import { checkChoices } from './choice-checks.js';
import type { Context } from './context.js';
import { checkCallbacks } from './callback-checks.js';
import { checkFlow } from './flow-checks.js';
import { createIssue, Issues } from './issues.js';
import { checkNulls } from './null-checks.js';
import { checkReferences } from './reference-checks.js';
import { checkRequests } from './request-checks.js';
import { SchemaChecks } from './schema-checks.js';
import { checkScopes } from './scope-checks.js';
import { checkScripts } from './script-checks.js';
import { checkSql } from './sql-checks.js';
import { findSourceSecrets } from './source-secrets.js';
import { checkStructure } from './structure.js';
import { checkTests } from './test-checks.js';
import { checkTypes } from './type-checks.js';

type ValidationDetail = 'analysis' | 'types';

/** What a caller is told. */
export interface ValidationReport {
  valid: boolean;
  errors: Issue[];
  warnings: Issue[];
  /** How many further issues there are, if the lists were cut. */
  omitted?: { errors: number; warnings: number };
  analysis?: Analysis;
  types?: TypesReport;
  /** What was left out of the details, and how to get it. */
  note?: string;
}

export type Validation = ValidationReport & {
  /** The document without its malformed parts, unless it holds a secret. */
  wellFormed?: Automation;
} & ({ valid: true; automation: Automation } | { valid: false; automation?: undefined });

export interface ValidationOptions {
  /** `analysis` and `types` are given only if this asks for them. */
  detail?: readonly ValidationDetail[];
  /** A version that is stored stays valid, so a rule that came after it only warns. */
  isStored?: boolean;
  /** Takes over a large document, which could keep the event loop busy for seconds. */
  thread?: { validate(document: unknown, environment: Environment, options: CheckOptions): Promise<Validation> };
}

export type CheckOptions = Omit<ValidationOptions, 'thread'>;

const LARGE_BYTES = 48 * 1024;

/** Checks a JSON value, or YAML or JSON text. */
export async function validateAutomation(
  document: unknown,
  environment: Environment,
  { thread, ...options }: ValidationOptions = {},
): Promise<Validation> {
  const handOver = thread && ((): Promise<Validation> => thread.validate(document, environment, options));
  if (handOver && isLarge(document)) return handOver();
  if (typeof document !== 'string') return validateValue(document, environment, options, handOver);
  const parsed = parseDocument(document);
  if (!parsed.ok) return { valid: false, errors: [syntaxIssue(parsed.problem)], warnings: [] };
  // Aliases can make much of a short text.
  if (handOver && isLarge(parsed.value)) return handOver();
  const handOverValue = thread && ((): Promise<Validation> => thread.validate(parsed.value, environment, options));
  const validation = await validateValue(parsed.value, environment, options, handOverValue);
  for (const issue of [...validation.errors, ...validation.warnings]) {
    const { line, column } = parsed.locate(issue.at);
    Object.assign(issue, { line, column });
  }
  const secrets = findSourceSecrets(parsed.text, validation.errors);
  validation.errors.push(...secrets);
  for (const issues of [validation.errors, validation.warnings])
    issues.sort((a, b) => a.line! - b.line! || a.column! - b.column!);
  if (secrets.length === 0) return validation;
  return { valid: false, errors: validation.errors, warnings: validation.warnings };
}

/** The part of a validation that is answered to a caller. */
export function toReport({
  automation: _automation,
  wellFormed: _wellFormed,
  ...report
}: Validation): ValidationReport {
  return report;
}

/** An unfit value is refused at once, and may nest too deeply to be sent to a thread. */
export function isLarge(document: unknown): boolean {
  return leastBytes(document, LARGE_BYTES) > LARGE_BYTES && !findUnfit(document as Json);
}

function syntaxIssue({ message, hint, line, column }: DocumentProblem): Issue {
  const issue = createIssue('DOCUMENT_SYNTAX', { message: `Line ${line}: ${message}.`, hint, at: { pointer: '' } });
  return { ...issue, line, column };
}

async function validateValue(
  document: unknown,
  environment: Environment,
  { detail = [], isStored }: CheckOptions,
  handOver: (() => Promise<Validation>) | undefined,
): Promise<Validation> {
  const { catalog } = environment;
  const issues = new Issues();
  const schemas = new SchemaChecks();
  const automation = checkStructure(document, { catalog, schemas, issues, isStored });
  if (!automation) return { valid: false, ...listsOf(issues) };

  const plan = planAutomation(automation);
  const flow = new Flow(plan);
  const children = new Children(automation, environment);
  await children.load();
  // Their types are inferred too.
  if (handOver && leastBytes(children.all(), LARGE_BYTES) > LARGE_BYTES) return handOver();
  const types = inferPlan(plan, flow, children);
  const context: Context = { plan, flow, types, catalog, children, schemas, issues, isStored };
  children.check(plan, issues);
  for (const check of [
    checkScripts,
    checkReferences,
    checkScopes,
    checkFlow,
    checkCallbacks,
    checkSql,
    checkTypes,
    checkChoices,
    checkRequests,
    checkNulls,
    checkTests,
  ])
    check(context);
  if (automation.triggers) await (await import('./trigger-checks.js')).checkTriggers(context);

  const report: Omit<ValidationReport, 'valid'> = listsOf(issues);
  if (detail.includes('analysis') && !hasCycle(plan)) {
    report.analysis = reportAnalysis(plan, flow, types, (id) => issues.countsOf(id));
  }
  // Types repeat the document's schemas.
  const holdsSecret = issues.errors.some(({ code }) => code === 'SECRET_IN_DOCUMENT');
  if (detail.includes('types') && !holdsSecret) report.types = reportTypes(plan, types);
  if (issues.errors.length === 0) return { valid: true, ...report, automation, wellFormed: automation };
  return { valid: false, ...report, ...(!holdsSecret && { wellFormed: automation }) };
}

function listsOf({ errors, warnings, omitted }: Issues): Pick<ValidationReport, 'errors' | 'warnings' | 'omitted'> {
  return omitted.errors + omitted.warnings > 0 ? { errors, warnings, omitted } : { errors, warnings };
}
