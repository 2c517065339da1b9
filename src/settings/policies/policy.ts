import type { z } from 'zod';
import type { Actor } from '../../auth/actor.js';
import type { Transaction } from '../../infra/database/sql.js';
import type { Effect } from '../effects.js';
import type { SettingContext } from '../setting-kind.js';

/** What it takes to read a policy. A feature exports it as a constant for the code that enforces the policy. */
export interface Policy<Config extends object = object> {
  key: string;
  description: string;
  /** A `z.strictObject`, so that a field that nothing enforces is refused by name. */
  schema: z.ZodType<Config>;
  /** What holds until an admin saves the policy. Left out, it is the schema's defaults. */
  unsaved?: Config;
  /** Otherwise only admins read it. */
  memberReadable?: boolean;
  /** `before` is what held so far, saved or not. */
  effects?(before: Config, after: Config): Effect[];
}

/** What a feature adds to a policy with the help of its services. */
export interface PolicyHooks<Config extends object = object> {
  /** Throws the Refusal that stops the change. */
  check?(context: SettingContext, before: Config, after: Config): void | Promise<void>;
  /** The refusal codes of `check`, and what they mean, for the reference. */
  codes?: Record<string, string>;
  /** Runs in the change's transaction, once the policy is stored. */
  onChange?(tx: Transaction, actor: Actor, before: Config, after: Config): Promise<void>;
}

export function definePolicy<Config extends object>(policy: Policy<Config>): Policy<Config> {
  return policy;
}

const defaults = new WeakMap<Policy, object>();

export function unsavedConfig<Config extends object>(policy: Policy<Config>): Config {
  if (!defaults.has(policy)) defaults.set(policy, policy.unsaved ?? policy.schema.parse({}));
  return defaults.get(policy) as Config;
}
