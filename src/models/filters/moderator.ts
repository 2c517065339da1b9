import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { type Json, valueAtPointer } from '../../common/json.js';
import { OutboundError } from '../../infra/outbound/outbound-error.js';
import { Outbound } from '../../infra/outbound/outbound.js';
import { log } from '../../infra/telemetry/log.js';
import { PolicyRegistry } from '../../settings/policies/policy-registry.js';
import { ModelError } from '../model-error.js';
import { invalidSetting, requireCallable } from '../providers/setting-issues.js';
import {
  type Direction,
  MODERATION_PROVIDER,
  type ModerationConfig,
  type ModerationEndpoint,
} from './filter-policies.js';
import { ModerationKeys } from './moderation-keys.js';
import type { Finding } from './screen.js';

const MAX_ANSWER_BYTES = 1024 * 1024;
const DEFAULT_THRESHOLD = 0.5;
const SECRET = '{{secret}}';
const STRING_OR_FIELD = /"(?:[^"\\]|\\.)*"|\{\{(?:text|direction)\}\}/g;
const FIELD = /\{\{(text|direction)\}\}/g;

const categories = z
  .record(z.string().max(100), z.union([z.boolean(), z.number(), z.null()]))
  .transform((all) => new Map(Object.entries(all)));
const openAiResult = z.object({ categories, category_scores: categories.optional() });

interface Question {
  text: string;
  direction: Direction;
}

/** The provider gave no verdict. */
class NoVerdict extends Error {}

/** Asks the organization's moderation provider about a text. */
@Injectable()
export class Moderator {
  constructor(
    registry: PolicyRegistry,
    private readonly keys: ModerationKeys,
    private readonly outbound: Outbound,
  ) {
    registry.add(MODERATION_PROVIDER, {
      check: (_context, _before, { endpoint }) => endpoint && checkEndpoint(outbound, endpoint),
      onChange: (tx, actor, _before, { endpoint }) => keys.dropUnlessFor(tx, actor.organizationId, endpoint),
    });
  }

  async judge(
    organizationId: string,
    config: ModerationConfig,
    question: Question,
    signal?: AbortSignal,
  ): Promise<Finding[]> {
    const { direction } = question;
    const finding = (label: string, blocks: boolean): Finding => ({
      policy: MODERATION_PROVIDER.key,
      label,
      direction,
      blocks,
    });
    const endpoint = config.endpoint as ModerationEndpoint;
    const headers = await this.headersOf(organizationId, endpoint);
    try {
      const answer = await this.ask(endpoint, headers, question, signal);
      return matchesIn(answer, config).map(({ internalLabel, mode }) => finding(internalLabel, mode === 'block'));
    } catch (error) {
      if (!(error instanceof NoVerdict || error instanceof OutboundError)) throw error;
      if (config.failBehavior[direction] === 'closed' || signal?.aborted) {
        throw new ModelError(
          'LLM_FILTER_UNAVAILABLE',
          `The moderation provider gave no verdict on the ${direction}. ${error.message}`,
          { transient: true },
        );
      }
      log.warn({ organizationId, cause: error.message }, 'A text passed without moderation');
      return [finding('not moderated', false)];
    }
  }

  /** A missing key is no outage, so it never fails open: that would turn moderation off for good, unseen. */
  private async headersOf(organizationId: string, endpoint: ModerationEndpoint): Promise<Record<string, string>> {
    const given = Object.entries(endpoint.headers);
    const isPlaced = given.some(([, value]) => value.includes(SECRET));
    const { key = '', problem } = await this.keys.keyFor(organizationId, endpoint);
    if (problem && (isPlaced || endpoint.envName))
      throw new ModelError('LLM_FILTER_UNAVAILABLE', `The moderation provider cannot be asked: ${problem}.`);
    if (key && !isPlaced) given.unshift(['authorization', `Bearer ${SECRET}`]);
    const filled = given.map(([name, value]) => [name.toLowerCase(), value.replaceAll(SECRET, () => key)] as const);
    return { 'content-type': 'application/json', ...Object.fromEntries(filled) };
  }

  private async ask(
    { url, requestTemplate, timeoutMs }: ModerationEndpoint,
    headers: Record<string, string>,
    question: Question,
    signal?: AbortSignal,
  ): Promise<Json> {
    const request = {
      url: new URL(url),
      method: 'POST',
      headers,
      body: fillTemplate(requestTemplate, question),
      timeoutMs,
      signal,
    };
    const { status, body } = await this.outbound.request(request, MAX_ANSWER_BYTES);
    if (status >= 300) throw new NoVerdict(`It answered ${status}.`);
    try {
      return JSON.parse(body.toString()) as Json;
    } catch {
      throw new NoVerdict('Its answer is not JSON.');
    }
  }
}

/** A field may stand alone or inside a string. Either way its value stays text. */
function fillTemplate(template: string, question: Question): string {
  return template.replaceAll(STRING_OR_FIELD, (part) =>
    (part.startsWith('"') ? part : `"${part}"`).replaceAll(FIELD, (_, name: keyof Question) =>
      JSON.stringify(question[name]).slice(1, -1),
    ),
  );
}

function checkEndpoint(outbound: Outbound, { url, requestTemplate }: ModerationEndpoint): void {
  requireCallable(outbound, '/config/endpoint/url', url);
  const broken = invalidSetting('/config/endpoint/requestTemplate', 'Must be JSON that holds {{text}}');
  if (!requestTemplate.includes('{{text}}')) throw broken;
  try {
    JSON.parse(fillTemplate(requestTemplate, { text: '', direction: 'input' }));
  } catch {
    throw broken;
  }
}

function matchesIn(
  answer: Json,
  { responseShape, categoryMappings }: ModerationConfig,
): { internalLabel: string; mode: string }[] {
  const { categoriesPointer } = responseShape;
  const { data } = openAiResult.safeParse(
    categoriesPointer
      ? { categories: valueAtPointer(answer, categoriesPointer) }
      : valueAtPointer(answer, '/results/0'),
  );
  if (!data) throw new NoVerdict('Its answer does not fit responseShape.');
  const reaches = (category: string, threshold?: number): boolean => {
    const score = threshold === undefined ? undefined : data.category_scores?.get(category);
    return Number(score ?? data.categories.get(category) ?? NaN) >= (threshold ?? DEFAULT_THRESHOLD);
  };
  if (categoryMappings.length === 0) {
    return [...data.categories.keys()]
      .filter((category) => reaches(category))
      .map((internalLabel) => ({ internalLabel, mode: 'block' }));
  }
  return categoryMappings.filter(
    ({ enabled, providerCategory, scoreThreshold }) => enabled && reaches(providerCategory, scoreThreshold),
  );
}
