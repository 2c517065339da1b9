import type { Role } from '../../../shell/session';
import { sentence } from '../../../ui/format';

export const ROLE_MEANINGS: Record<Role, string> = {
  owner: 'Does everything, and makes other owners.',
  admin: 'Manages members, policies and the audit log.',
  developer: 'Writes and deploys automations; connects servers, providers and credentials.',
  editor: 'Edits projects, tasks, agents and knowledge.',
  member: 'Reads, comments and talks to agents.',
  disabled: 'Can do nothing here, and neither can their keys.',
};

export const ROLE_OPTIONS = Object.keys(ROLE_MEANINGS)
  .filter((role) => role !== 'disabled')
  .map((value) => ({ value, label: sentence(value) }));
