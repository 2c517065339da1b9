import { Injectable } from '@nestjs/common';
import { hasRole } from '../../auth/actor.js';
import { anyObject } from '../../infra/fields.js';
import { passGate } from '../gates.js';
import { KindRegistry } from '../kind-registry.js';
import { PoliciesService } from '../policies/policies.service.js';
import { PolicyRegistry } from '../policies/policy-registry.js';
import { unsavedConfig } from '../policies/policy.js';

/** Serves each registered policy as a resource. */
@Injectable()
export class GovernanceKind {
  constructor(kinds: KindRegistry, registry: PolicyRegistry, policies: PoliciesService) {
    kinds.add<object>({
      name: 'governance',
      scope: 'organization',
      description: "The organization's policies. Admins read all of them, and members those that say so.",
      areas: ['Settings > Policies'],
      baseRisk: 'high',
      ids: { form: '<policy key>' },
      config: anyObject,
      configOf: (key) => registry.require(key).schema,
      readers: 'member',
      writers: 'admin',
      codes: { UNKNOWN_POLICY_TYPE: 'This server enforces no policy with the key.' },

      async read({ actor, sql }, key) {
        if (!registry.require(key).memberReadable) await passGate('admin', actor);
        return (await policies.saved(sql, actor.organizationId)).get(key);
      },

      async list({ actor, sql }, after = '', limit) {
        const saved = await policies.saved(sql, actor.organizationId);
        return registry
          .all()
          .filter(
            ({ key, memberReadable }) => key > after && saved.has(key) && (memberReadable || hasRole(actor, 'admin')),
          )
          .slice(0, limit)
          .map(({ key }) => ({ id: key, config: saved.get(key) as object }));
      },

      async plan(context, { id, before, after }) {
        const policy = registry.require(id);
        const held = before ?? unsavedConfig(policy);
        await policy.check?.(context, held, after);
        return policy.effects?.(held, after) ?? [];
      },

      async write(tx, actor, { id, before, after }) {
        const policy = registry.require(id);
        await policies.save(tx, actor.organizationId, id, after);
        await policy.onChange?.(tx, actor, before ?? unsavedConfig(policy), after);
      },
    });
  }
}
