import type { ProviderConfig } from './provider.schemas.js';

const auth: ProviderConfig['auth'] = [{ method: 'api-key' }, { method: 'env' }];

/** Every organization has them. None is contacted until it has a credential. */
export const SHIPPED_PROVIDERS: readonly ProviderConfig[] = [
  {
    name: 'anthropic',
    displayName: 'Anthropic',
    apiFormat: 'anthropic',
    baseUrl: 'https://api.anthropic.com',
    catalog: { source: 'models-endpoint' },
    embedding: 'unsupported',
    auth,
  },
  {
    name: 'openai',
    displayName: 'OpenAI',
    apiFormat: 'openai',
    wireDialect: 'openai-modern',
    baseUrl: 'https://api.openai.com/v1',
    catalog: { source: 'models-endpoint' },
    embedding: 'supported',
    auth,
  },
  {
    name: 'openrouter',
    displayName: 'OpenRouter',
    apiFormat: 'openai',
    baseUrl: 'https://openrouter.ai/api/v1',
    catalog: { source: 'openrouter-api' },
    embedding: 'supported',
    auth,
  },
];

export function shippedProvider(name: string): ProviderConfig | undefined {
  return SHIPPED_PROVIDERS.find((provider) => provider.name === name);
}
