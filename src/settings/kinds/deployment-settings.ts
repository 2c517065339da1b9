import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { type Actor, hasRole } from '../../auth/actor.js';
import { deploymentEditorsOnly } from '../../auth/deployment-editors.js';
import { IdentitiesService } from '../../auth/identities.service.js';
import { Person } from '../../auth/person.entity.js';
import type { Refusal } from '../../common/refusal.js';
import { sameValue } from '../../engine/diff/value-diff.js';
import type { SandboxOptions } from '../../engine/sandbox/sandbox.js';
import { Database } from '../../infra/database/database.js';
import type { Sql } from '../../infra/database/sql.js';
import { KindRegistry } from '../kind-registry.js';

const deploymentConfig = z.strictObject({
  version: z.literal(1),
  sandboxRuntime: z
    .strictObject({
      threads: z.int().min(1).max(64).optional().describe('Threads that run user code, in each process.'),
      memoryMiB: z.int().min(16).max(1024).optional().describe('What the code of one thread may allocate.'),
    })
    .optional()
    .describe('Code runs in WebAssembly, so there is no container tier.'),
});
type DeploymentConfig = z.infer<typeof deploymentConfig>;

/** The `deployment` kind: the one setting that all organizations share. */
@Injectable()
export class DeploymentSettings {
  constructor(
    kinds: KindRegistry,
    private readonly db: Database,
    private readonly identities: IdentitiesService,
  ) {
    kinds.add({
      name: 'deployment',
      scope: 'deployment',
      description: 'The sandbox of the whole server. Admins read it; only the deployment editors change it.',
      areas: ['Settings > Deployment'],
      baseRisk: 'critical',
      config: deploymentConfig,
      readers: async (actor) => (hasRole(actor, 'admin') ? undefined : this.refuseUnlessEditor(actor)),
      writers: (actor) => this.refuseUnlessEditor(actor),
      codes: { FORBIDDEN_INSTANCE_ADMIN: 'Only a deployment editor may do this.' },
      read: ({ sql }) => stored(sql),
      plan: (_context, { before, after }) =>
        sameValue(before?.sandboxRuntime ?? {}, after.sandboxRuntime ?? {}) ? [] : ['restart-required'],
      async write(tx, _actor, { after }) {
        await tx.rows(
          'INSERT INTO deployment_settings (config) VALUES ($1) ON CONFLICT (only_row) DO UPDATE SET config = $1',
          [JSON.stringify(after)],
        );
      },
    });
  }

  /** A process reads it once, when it starts. */
  async sandboxRuntime(): Promise<SandboxOptions> {
    return (await stored(this.db))?.sandboxRuntime ?? {};
  }

  private async refuseUnlessEditor({ personId }: Actor): Promise<Refusal | undefined> {
    const person = await this.db.manager.findOneByOrFail(Person, { id: personId });
    return this.identities.isDeploymentEditor(person) ? undefined : deploymentEditorsOnly('do this');
  }
}

async function stored(sql: Sql): Promise<DeploymentConfig | undefined> {
  return (await sql.row<{ config: DeploymentConfig }>('SELECT config FROM deployment_settings'))?.config;
}
