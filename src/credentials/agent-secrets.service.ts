import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AuditService } from '../audit/audit.service.js';
import type { Actor } from '../auth/actor.js';
import { Refusal } from '../common/refusal.js';
import { Database } from '../infra/database/database.js';
import { isUniqueViolation } from '../infra/database/errors.js';
import type { Transaction } from '../infra/database/sql.js';
import { epochMs } from '../infra/fields.js';
import { invalidField } from '../infra/input-issues.js';
import { Outbound } from '../infra/outbound/outbound.js';
import { type SecretAddress, SecretStore } from '../infra/secrets/secret-store.js';
import { AgentSecret } from './agent-secret.entity.js';
import type { AgentSecretChangeDto, AgentSecretDto } from './agent-secrets.dto.js';

export const agentSecretSchema = z.object({
  name: z.string(),
  description: z.string().optional(),
  origin: z.string().optional().describe('The only origin that it may be sent to.'),
  updatedAt: epochMs,
});

export type AgentSecretView = z.infer<typeof agentSecretSchema>;

function addressOf({ organizationId, name, origin }: Omit<AgentSecret, 'description' | 'updatedAt'>): SecretAddress {
  return { ownerId: organizationId, record: `agent-secret/${name}/${origin ?? ''}` };
}

/** Values that are used on an agent's behalf, and that it never sees. */
@Injectable()
export class AgentSecretsService {
  /** Run in the deleting transaction. */
  readonly onDelete: ((tx: Transaction, actor: Actor, name: string) => Promise<void>)[] = [];

  constructor(
    private readonly db: Database,
    private readonly secrets: SecretStore,
    private readonly outbound: Outbound,
    private readonly audit: AuditService,
  ) {}

  async list({ organizationId }: Pick<Actor, 'organizationId'>): Promise<AgentSecretView[]> {
    return (await this.db.manager.find(AgentSecret, { where: { organizationId }, order: { name: 'ASC' } })).map(toView);
  }

  /** Undefined unless the secret was entered for the origin of `target`. Redact it from what comes back. */
  valueFor(organizationId: string, name: string, target: URL): Promise<string | undefined> {
    return this.secrets.get(this.db, addressOf({ organizationId, name, origin: target.origin }));
  }

  create(actor: Actor, { name, value, description, origin }: AgentSecretDto): Promise<AgentSecretView> {
    const secret: AgentSecret = {
      organizationId: actor.organizationId,
      name,
      description: description || null,
      origin: this.readOrigin(origin) ?? null,
      updatedAt: new Date(),
    };
    return this.db.transaction(async (tx) => {
      await tx.manager.insert(AgentSecret, secret).catch((error: unknown) => {
        if (!isUniqueViolation(error)) throw error;
        throw new Refusal('conflict', 'SECRET_EXISTS', `A secret is already named ${name}.`);
      });
      await this.secrets.put(tx, addressOf(secret), value);
      await this.audit.record(tx, actor, 'agent_secret.created', name, { origin: secret.origin });
      return toView(secret);
    });
  }

  update(actor: Actor, name: string, { value, description, origin }: AgentSecretChangeDto): Promise<AgentSecretView> {
    return this.db.transaction(async (tx) => {
      const secret = await this.lock(tx, actor, name);
      const newOrigin = this.readOrigin(origin) ?? secret.origin;
      if (newOrigin !== secret.origin && value === undefined) {
        const message = 'Required with another origin, since a value goes only where it was entered for';
        throw invalidField('value', message);
      }
      if (value !== undefined) {
        await this.secrets.remove(tx, addressOf(secret));
        secret.origin = newOrigin;
        await this.secrets.put(tx, addressOf(secret), value);
      }
      if (description !== undefined) secret.description = description || null;
      secret.updatedAt = new Date();
      await tx.manager.save(secret);
      const details = { origin: secret.origin, secretEntered: value !== undefined };
      await this.audit.record(tx, actor, 'agent_secret.updated', name, details);
      return toView(secret);
    });
  }

  remove(actor: Actor, name: string): Promise<void> {
    return this.db.transaction(async (tx) => {
      const secret = await this.lock(tx, actor, name);
      await this.secrets.remove(tx, addressOf(secret));
      await tx.manager.remove(secret);
      for (const onDelete of this.onDelete) await onDelete(tx, actor, name);
      await this.audit.record(tx, actor, 'agent_secret.deleted', name);
    });
  }

  private readOrigin(url: string | undefined): string | undefined {
    if (url === undefined) return undefined;
    this.outbound.requireAllowed('origin', url);
    return new URL(url).origin;
  }

  private async lock(tx: Transaction, { organizationId }: Actor, name: string): Promise<AgentSecret> {
    const where = { organizationId, name };
    const secret = await tx.manager.findOne(AgentSecret, { where, lock: { mode: 'pessimistic_write' } });
    if (!secret) throw new Refusal('absent', 'SECRET_NOT_FOUND', 'No secret has this name.');
    return secret;
  }
}

function toView({ name, description, origin, updatedAt }: AgentSecret): AgentSecretView {
  return { name, description: description ?? undefined, origin: origin ?? undefined, updatedAt: updatedAt.getTime() };
}
