import { roundCents } from '../engine/record/model-usage.js';
import type { Usage } from './model-call.js';
import type { CatalogModel } from './providers/provider.schemas.js';
import { shippedProviderAt } from './providers/shipped-providers.js';
import type { Tokens } from './wire/wire.js';

/** US cents for these tokens. */
export type Price = (tokens: Tokens) => number;

/** The catalog's price, else the vendor's list price: of those that are shipped, only OpenRouter lists its own. */
export async function priceOf({ id, price }: CatalogModel, baseUrl: string): Promise<Price | undefined> {
  if (price) return ({ input, output }) => (input * price.input + output * price.output) / 1e6;
  const providerId = shippedProviderAt(baseUrl)?.name;
  if (!providerId || providerId === 'openrouter') return undefined;
  const { calcPrice } = await import('@pydantic/genai-prices');
  const dollars = ({ input, output, cacheRead = 0, cacheWrite = 0 }: Tokens): number | undefined => {
    const usage = {
      input_tokens: input,
      output_tokens: output,
      cache_read_tokens: Math.min(cacheRead, input),
      cache_write_tokens: cacheWrite,
    };
    return calcPrice(usage, id, { providerId })?.total_price;
  };
  return dollars({ input: 1, output: 1 }) ? (tokens) => (dollars(tokens) as number) * 100 : undefined;
}

export function usageOf(tokens: Tokens, price: Price | undefined): Usage {
  const costCents = tokens.costCents ?? price?.(tokens);
  return {
    inputTokens: tokens.input,
    outputTokens: tokens.output,
    costCents: costCents === undefined ? null : roundCents(costCents),
  };
}
