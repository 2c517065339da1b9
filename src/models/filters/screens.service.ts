import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import { Database } from '../../infra/database/database.js';
import { PoliciesService } from '../../settings/policies/policies.service.js';
import { PolicyRegistry } from '../../settings/policies/policy-registry.js';
import type { ModelCaller } from '../model-call.js';
import { invalidSetting } from '../providers/setting-issues.js';
import { CHAT_FILTER, type Direction, MODERATION_PROVIDER, PII_CONFIG } from './filter-policies.js';
import { patternFinder } from './finders.js';
import { Moderator } from './moderator.js';
import { type Finding, Screen } from './screen.js';
import { chatFilterRules, piiRules, regexOf } from './text-rules.js';

@Injectable()
export class ScreensService {
  constructor(
    registry: PolicyRegistry,
    private readonly db: Database,
    private readonly policies: PoliciesService,
    private readonly moderator: Moderator,
    private readonly audit: AuditService,
  ) {
    registry.add(PII_CONFIG, {
      check: (_context, _before, { customPatterns = [] }) =>
        requireCompilable('/config/customPatterns', customPatterns),
    });
    registry.add(CHAT_FILTER, {
      async check(_context, _before, { categories }) {
        for (const [index, { patterns }] of categories.entries())
          await requireCompilable(`/config/categories/${index}/patterns`, patterns);
      },
    });
  }

  async for(caller: ModelCaller, signal?: AbortSignal): Promise<Screen> {
    const { organizationId } = caller;
    const [pii, filter, moderation] = await Promise.all([
      this.policies.get(organizationId, PII_CONFIG),
      this.policies.get(organizationId, CHAT_FILTER),
      this.policies.get(organizationId, MODERATION_PROVIDER),
    ]);
    const moderatorOf = (direction: Direction): ((text: string) => Promise<Finding[]>) | undefined =>
      moderation.enabled && moderation.appliesTo.includes(direction)
        ? (text) => this.moderator.judge(organizationId, moderation, { text, direction }, signal)
        : undefined;
    return new Screen({
      rules: {
        input: [...(await piiRules(pii)), ...(await chatFilterRules(filter, 'input'))],
        output: await chatFilterRules(filter, 'output'),
      },
      moderators: { input: moderatorOf('input'), output: moderatorOf('output') },
      report: (findings) => this.report(caller, findings),
    });
  }

  private report({ organizationId, personId = null, runId }: ModelCaller, findings: Finding[]): Promise<void> {
    const action = findings.some(({ blocks }) => blocks) ? 'model_call.blocked' : 'model_call.flagged';
    const author = { organizationId, personId, door: 'system' as const };
    return this.db.transaction((tx) =>
      this.audit.record(tx, author, action, runId ?? personId ?? organizationId, { findings }),
    );
  }
}

async function requireCompilable(path: string, patterns: (string | { regex: string })[]): Promise<void> {
  for (const [index, pattern] of patterns.entries()) {
    await patternFinder(regexOf(pattern)).catch((error: Error) => {
      throw invalidSetting(
        `${path}/${index}`,
        `Must be a regular expression without lookaround or backreferences (${error.message})`,
      );
    });
  }
}
