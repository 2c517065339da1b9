import { Injectable } from '@nestjs/common';
import { revokeKeysOf } from '../../auth/key-rows.js';
import { canonicalPassword, hashPassword } from '../../auth/password-hash.js';
import { Person } from '../../auth/person.entity.js';
import { Refusal } from '../../common/refusal.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { AccountsService, OPERATOR, passwordSessionsOnly, signedInAuthor } from '../accounts.service.js';
import { endConnectionsOf } from '../assistants/connections.service.js';
import { SignInRulesService } from '../rules/sign-in-rules.service.js';
import { SecondFactorStore } from '../second-factor/second-factor-store.js';
import { NO_FAILURES } from '../sessions/lockout.service.js';
import type { Session } from '../sessions/session.js';
import { SessionsService } from '../sessions/sessions.service.js';
import { PasswordProofService } from './password-proof.service.js';
import { generatePassword, requireStrongPassword } from './password-strength.js';

export interface PasswordReset {
  /** Generated when left out. */
  password?: string;
  clearSecondFactor?: boolean;
  /** And connected assistants. */
  keepKeys?: boolean;
}

@Injectable()
export class PasswordsService {
  constructor(
    private readonly db: Database,
    private readonly accounts: AccountsService,
    private readonly sessions: SessionsService,
    private readonly rules: SignInRulesService,
    private readonly proof: PasswordProofService,
    private readonly secondFactors: SecondFactorStore,
  ) {}

  async change({ hash, identity, rules }: Session, current: string, next: string): Promise<void> {
    const { person, onlyIn } = identity;
    if (onlyIn) throw passwordSessionsOnly('Single sign-on does not change a password.');
    requireStrongPassword(next, rules.password);
    if (canonicalPassword(next) === canonicalPassword(current)) {
      throw new Refusal('invalid', 'PASSWORD_UNCHANGED', 'The new password must differ from the current one.');
    }
    const passwordHash = await hashPassword(next);
    await this.proof.withProof(identity, current, async (tx) => {
      await this.replace(tx, person.id, passwordHash, hash);
      await this.accounts.record(tx, signedInAuthor(person.id), person.id, { action: 'person.password_changed' });
    });
  }

  /** For the operator. It gives the new password. */
  async reset(
    email: string,
    { password, clearSecondFactor = false, keepKeys = false }: PasswordReset,
  ): Promise<string> {
    const { id } = await this.accounts.require(email);
    const rules = (await this.rules.ofPerson(id)).password;
    const next = password ?? generatePassword(rules);
    requireStrongPassword(next, rules);
    const passwordHash = await hashPassword(next);
    await this.db.transaction(async (tx) => {
      await this.replace(tx, id, passwordHash);
      await tx.manager.update(Person, id, { passwordResetAt: new Date() });
      // Whoever had the old password may have made them, and a key opens organizations that its holder joins later.
      if (!keepKeys) {
        await revokeKeysOf(tx, id);
        await endConnectionsOf(tx, id);
      }
      if (clearSecondFactor) {
        await this.secondFactors.remove(tx, id);
        await tx.manager.update(Person, id, { secondFactorAskedAt: null });
      }
      await this.accounts.record(tx, OPERATOR, id, {
        action: 'person.password_reset',
        details: { clearSecondFactor, keepKeys },
      });
    });
    return next;
  }

  /** It ends the person's sessions. */
  async replace(tx: Transaction, id: string, passwordHash: string, keptSessionHash?: string): Promise<void> {
    await tx.manager.update(Person, id, { passwordHash, passwordChangedAt: new Date(), ...NO_FAILURES });
    await this.sessions.endAll(tx, id, keptSessionHash);
  }
}
