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
    name: 'deepseek',
    displayName: 'DeepSeek',
    apiFormat: 'openai',
    wireDialect: 'deepseek',
    baseUrl: 'https://api.deepseek.com',
    catalog: { source: 'models-endpoint' },
    embedding: 'unsupported',
    auth,
  },
  {
    name: 'google',
    displayName: 'Google Gemini',
    apiFormat: 'openai',
    wireDialect: 'google',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
    catalog: { source: 'models-endpoint' },
    embedding: 'supported',
    auth,
  },
  {
    name: 'mistral',
    displayName: 'Mistral',
    apiFormat: 'openai',
    wireDialect: 'mistral',
    baseUrl: 'https://api.mistral.ai/v1',
    catalog: { source: 'models-endpoint' },
    embedding: 'supported',
    auth,
  },
  {
    name: 'openai',
    displayName: 'OpenAI',
    apiFormat: 'openai',
    wireDialect: 'openai-responses',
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

const BY_HOST = new Map(SHIPPED_PROVIDERS.map((provider) => [new URL(provider.baseUrl).hostname, provider]));

/** The other shipped providers give way to an organization's own of the same name. */
export const RESERVED_NAMES: readonly string[] = ['anthropic', 'openai', 'openrouter'];

export function shippedProvider(name: string): ProviderConfig | undefined {
  return SHIPPED_PROVIDERS.find((provider) => provider.name === name);
}

/** The vendor that an address belongs to, whatever an organization calls its provider. */
export function shippedProviderAt(baseUrl: string): ProviderConfig | undefined {
  return BY_HOST.get(new URL(baseUrl).hostname);
}
