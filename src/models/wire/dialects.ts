import type { ProviderConfig } from '../providers/provider.schemas.js';
import { shippedProviderAt } from '../providers/shipped-providers.js';

/** `compatible` is chat completions as any server may speak it. */
export type Dialect = NonNullable<ProviderConfig['wireDialect']> | 'compatible' | 'anthropic';

export function dialectOf(provider: ProviderConfig, baseUrl: string): Dialect {
  if (provider.apiFormat === 'anthropic') return 'anthropic';
  return statedBy(provider) ?? statedBy(shippedProviderAt(baseUrl)) ?? 'compatible';
}

function statedBy(provider: ProviderConfig | undefined): Dialect | undefined {
  return provider?.wireDialect ?? (provider?.catalog.source === 'openrouter-api' ? 'openrouter' : undefined);
}
