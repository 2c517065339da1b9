import { cutTo } from '../../common/cut-to.js';
import type { JsonObject } from '../../common/json.js';
import { nearest } from '../../common/nearest.js';
import type { Issue, Place, RelatedPlace } from '../document/issue.js';
import { CODES, type IssueCode } from './codes.js';

export interface IssueDetails {
  message: string;
  at: Place;
  nodeId?: string;
  /** Replaces the code's general fix. */
  hint?: string;
  params?: JsonObject;
  related?: RelatedPlace[];
  /** A name that was not found, and the names that exist. The nearest becomes the suggestion. */
  typo?: [name: string, candidates: Iterable<string>];
  level?: Issue['level'];
}

/** Of each level, in one answer. */
export const MAX_ISSUES = 50;

export function createIssue(code: IssueCode, details: IssueDetails): Issue {
  const { level = CODES[code].level, hint = CODES[code].fix, message, at, nodeId, related, typo } = details;
  const suggestion = typo && nearest(...typo);
  const params = {
    ...(nodeId !== undefined && { node: nodeId }),
    ...details.params,
    ...(suggestion && { suggestion }),
  };
  return {
    level,
    code,
    message,
    hint: suggestion ? `Did you mean ${quote(suggestion)}? ${hint}` : hint,
    ...(nodeId !== undefined && { nodeId }),
    at,
    params,
    ...(related && { related }),
  };
}

export function clip(text: string): string {
  return cutTo(text, 81);
}

/** A user's name or snippet, for a message. */
export function quote(text: string): string {
  return `\`${clip(text)}\``;
}

/** A read of a path, as JavaScript spells it. */
export function accessTo(holder: string, path: readonly string[]): string {
  const steps = path.map((key) =>
    /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : /^\d+$/.test(key) ? `[${key}]` : `['${key}']`,
  );
  return holder + steps.join('');
}

export function quoteAll(names: Iterable<string>): string {
  const all = [...names];
  return all.slice(0, 25).map(quote).join(', ') + (all.length > 25 ? ', …' : '');
}

/** Collects a validation's issues, up to the cap. */
export class Issues {
  readonly errors: Issue[] = [];
  readonly warnings: Issue[] = [];
  readonly omitted = { errors: 0, warnings: 0 };
  private readonly byNode = new Map<string, { errors: number; warnings: number }>();

  /** `details` may be a function, which is called only if there is room; `ownLevel` then stands for its `level`. */
  add(code: IssueCode, details: IssueDetails | (() => IssueDetails), ownLevel?: Issue['level']): void {
    const level = (typeof details === 'function' ? ownLevel : details.level) ?? CODES[code].level;
    const group = level === 'error' ? 'errors' : 'warnings';
    if (this[group].length >= MAX_ISSUES) {
      this.omitted[group]++;
      return;
    }
    const issue = createIssue(code, { ...(typeof details === 'function' ? details() : details), level });
    this[group].push(issue);
    if (issue.nodeId === undefined) return;
    const counts = this.countsOf(issue.nodeId);
    counts[group]++;
    this.byNode.set(issue.nodeId, counts);
  }

  countsOf(nodeId: string): { errors: number; warnings: number } {
    return this.byNode.get(nodeId) ?? { errors: 0, warnings: 0 };
  }

  /** Whether an error already covers a place, so that more about it would be noise. */
  hasErrorAt({ pointer, range }: Place): boolean {
    return this.errors.some(({ at }) => {
      if (at.pointer !== pointer) return false;
      return !range || !at.range || (at.range[0] < range[1] && range[0] < at.range[1]);
    });
  }
}
