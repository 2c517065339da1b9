// The suite's other server scenarios call fixture tools, or test features that the endpoint does not offer.
const ON_BOTH = ['tools-list', 'resources-list', 'prompts-list', 'dns-rebinding-protection'];

export const SERVER_SCENARIOS = {
  '2025-11-25': [...ON_BOTH, 'server-initialize', 'ping'],
  '2026-07-28': [
    ...ON_BOTH,
    'caching',
    'http-header-validation',
    'sep-2164-resource-not-found',
    'server-sse-multiple-streams',
    'server-stateless',
  ],
};

/** Checks of server-stateless that call the suite's own diagnostic tools, which a product does not ship. */
export const NEEDS_FIXTURE_TOOLS = [
  'sep-2575-server-rejects-undeclared-capability',
  'sep-2575-missing-capability-http-400',
  'sep-2575-http-server-no-independent-requests-on-stream',
  'sep-2575-server-no-log-without-loglevel',
];
