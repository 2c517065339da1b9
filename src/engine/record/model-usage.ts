import { z } from 'zod';

export const modelUsageSchema = z.object({
  calls: z.int(),
  inputTokens: z.int(),
  outputTokens: z.int(),
  costCents: z.number().nullable().describe('US cents, of the calls whose price is known. Null if there is none.'),
  unpricedCalls: z.int(),
});

/** What some model calls used: a step's `meta.usage`, and `modelUsage` in the metrics. */
export type ModelUsage = z.infer<typeof modelUsageSchema>;

/** Drops the noise of binary fractions. */
export function roundCents(cents: number): number {
  return Math.round(cents * 1e9) / 1e9;
}

export function sumUsage(parts: readonly (ModelUsage | undefined)[]): ModelUsage | undefined {
  const sum = (field: keyof ModelUsage): number => parts.reduce((total, part) => total + (part?.[field] ?? 0), 0);
  const calls = sum('calls');
  if (calls === 0) return undefined;
  const unpricedCalls = sum('unpricedCalls');
  const costCents = unpricedCalls === calls ? null : roundCents(sum('costCents'));
  return { calls, inputTokens: sum('inputTokens'), outputTokens: sum('outputTokens'), costCents, unpricedCalls };
}
