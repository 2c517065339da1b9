import { labelOf } from '../schema-form/schema';

const GROUPS: Record<string, Record<string, string>> = {
  'Automations and agents': {
    approval_policy: 'Approvals',
    task_automation: 'Task automation',
    standard_agent: 'Standard agent',
    review_policy: 'Task reviews',
    sandbox_quota: 'Agents at once',
    data_classification_notice: 'Data classification notice',
  },
  Models: {
    default_models: 'Default models',
    model_access: 'Model access',
    budgets: 'Budgets',
    feature_flags: 'Context limits',
    system_prompt: 'System prompt',
    pii_config: 'Personal data',
    chat_filter: 'Word filter',
    moderation_provider: 'Moderation',
  },
  Security: {
    password_policy: 'Passwords',
    two_factor_policy: 'Second factor',
    login_policy: 'Sign-in attempts',
    session_idle_timeout: 'Idle sessions',
    upload_policy: 'Uploads',
    embedding: 'Framing',
  },
};

const OTHER = 'Other';
export const GROUP_NAMES = [...Object.keys(GROUPS), OTHER];

export function groupOf(key: string): string {
  return Object.keys(GROUPS).find((group) => Object.hasOwn(GROUPS[group] ?? {}, key)) ?? OTHER;
}

export function policyTitle(key: string): string {
  return GROUPS[groupOf(key)]?.[key] ?? labelOf(key);
}
