import { blocksAround } from '../plan/nesting.js';
import { isStartField, loopSeenBy, type PlannedNode, type Site } from '../plan/plan.js';
import { parentOf } from '../syntax/parser.js';
import { isProbed, type Read, type Root, staticKey } from '../syntax/reads.js';
import type { Script } from '../syntax/script.js';
import { RUN } from '../types/given-names.js';
import { lacksMember, memberNames } from '../types/members.js';
import { isWritten } from '../types/mutation.js';
import type { IssueCode } from './codes.js';
import { type Context, forEachSite, isExempt, placeIn, rangeOf } from './context.js';
import { type IssueDetails, quote } from './issues.js';

/** Ordinary words, which a script may use for globals of its own. */
const YIELDING: readonly Root[] = ['previous', 'vars', 'run'];

/** Whether `item`, `index`, `previous`, `vars` and `run` exist where they are read. */
export function checkScopes(context: Context): void {
  forEachSite(context.plan, (site, reader) => {
    if (isExempt(context, site)) return;
    const taken = namesTakenBy(site.script);
    for (const read of site.script.reads) {
      if (!taken.has(read.root)) new RootCheck(context, site, read, reader).run();
    }
  });
}

/** The names that a script sets without declaring them, or tests for. */
function namesTakenBy({ reads }: Script): Set<Root> {
  const takes = ({ root, head }: Read): boolean => YIELDING.includes(root) && (isProbed(head) || isWritten(head));
  return new Set(reads.filter(takes).map(({ root }) => root));
}

class RootCheck {
  constructor(
    private readonly context: Context,
    private readonly site: Site,
    private readonly read: Read,
    private readonly reader?: PlannedNode,
  ) {}

  run(): void {
    const { root } = this.read;
    const { field } = this.site;
    if (root === 'input' || root === 'nodes' || (root === 'output' && field !== 'labels')) return;
    if (field === 'labels' || (isStartField(field) && YIELDING.includes(root))) {
      this.report('REF_OUT_OF_SCOPE', `${startFieldName(this.site)} cannot read \`${root}\`.`);
    } else if (root === 'item' || root === 'index') {
      this.item();
    } else if (root === 'previous') {
      this.previous();
    } else if (root === 'run') {
      this.memberOfRun();
    }
  }

  private item(): void {
    const { root } = this.read;
    const { field } = this.site;
    if (this.isInLoop('forEach')) return;
    if (this.reader?.forEach)
      return this.report('ITEM_OUT_OF_SCOPE', `\`${root}\` does not exist yet in \`${field}\`.`);
    const message = `\`${root}\` exists only in a node that has \`forEach\`, and in the nodes inside it.`;
    this.report('ITEM_WITHOUT_FOREACH', message, { level: field === 'code' ? 'warning' : 'error' });
  }

  private previous(): void {
    if (this.isInLoop('repeatUntil')) return;
    if (!this.reader?.repeatUntil) {
      const message = '`previous` exists only in a node that has `repeatUntil`, and in the nodes inside it.';
      const hint = this.reader ? undefined : 'Read `nodes.<id>.output`, which is the last pass of a loop.';
      return this.report('PREVIOUS_WITHOUT_REPEAT', message, { hint });
    }
    this.report(
      'PREVIOUS_WITHOUT_REPEAT',
      `\`${this.site.field}\` is evaluated before the first pass, without \`previous\`.`,
      {
        hint: 'To evaluate it for each pass, put the node in a block, and move `repeatUntil` to the block.',
      },
    );
  }

  private memberOfRun(): void {
    const { head } = this.read;
    // A read's path ends before a method that is called.
    const member = parentOf(head);
    if (member?.type !== 'MemberExpression' || member.object !== head) return;
    const key = staticKey(member.property, member.computed);
    if (key === undefined || !lacksMember(RUN, key)) return;
    this.report('RUN_MEMBER_UNKNOWN', `\`run\` has no ${quote(key)}.`, {
      at: placeIn(this.site, rangeOf(this.site, member)),
      typo: [key, memberNames(RUN)],
    });
  }

  /** A loop field that is malformed has been reported and left out. */
  private isInLoop(kind: 'forEach' | 'repeatUntil'): boolean {
    const { reader } = this;
    if (loopSeenBy(reader, this.site.field, kind)) return true;
    const isMalformed = (loop: PlannedNode): boolean =>
      !loop[kind] && this.context.issues.hasErrorAt({ pointer: `${loop.pointer}/${kind}` });
    return reader !== undefined && [reader, ...blocksAround(reader)].some(isMalformed);
  }

  private report(code: IssueCode, message: string, more?: Partial<IssueDetails>): void {
    const { context, site, read } = this;
    context.issues.add(code, {
      message,
      at: placeIn(site, read.range),
      nodeId: this.reader?.id,
      params: { field: site.field, ref: read.root },
      level: context.isStored && YIELDING.includes(read.root) ? 'warning' : 'error',
      ...more,
    });
  }
}

export function startFieldName({ field }: Site): string {
  return field === 'labels' ? 'A label' : '`concurrency.key`';
}
