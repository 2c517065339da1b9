import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { BUDGETS } from '../../auth/budgets/budget.js';
import { BudgetsService, rateLimited } from '../../auth/budgets/budgets.service.js';
import { notSignedIn } from '../../auth/guards/authentication.guard.js';
import { matchesPassword } from '../../auth/password-hash.js';
import { Person } from '../../auth/person.entity.js';
import { Refusal } from '../../common/refusal.js';
import { Database } from '../../infra/database/database.js';
import type { Transaction } from '../../infra/database/sql.js';
import { AccountsService, signedInAuthor } from '../accounts.service.js';
import { SignInRulesService } from '../rules/sign-in-rules.service.js';
import { SecondFactorStore } from '../second-factor/second-factor-store.js';
import { wrongCode } from '../second-factor/second-factor.service.js';
import { LockoutService, NO_FAILURES } from './lockout.service.js';
import { type Session, signOnRequired } from './session.js';
import { SessionsService } from './sessions.service.js';

/** No failure is answered sooner. It hides the rows that only a real account's failure writes. */
const FAILURE_FLOOR_MS = 300;

@Injectable()
export class SignInService {
  constructor(
    private readonly db: Database,
    private readonly accounts: AccountsService,
    private readonly sessions: SessionsService,
    private readonly lockout: LockoutService,
    private readonly rules: SignInRulesService,
    private readonly budgets: BudgetsService,
    private readonly secondFactors: SecondFactorStore,
  ) {}

  /** Gives a session's token. An unknown address, a wrong password and a locked account are refused alike. */
  withPassword(email: string, password: string, address: string): Promise<string> {
    return this.budgets.spendOnFailure(BUDGETS.failedSignIn, address, async () => {
      const floor = sleep(FAILURE_FLOOR_MS);
      const token = await this.tryPassword(email, password, address);
      if (token) return token;
      await floor;
      throw new Refusal('unauthenticated', 'INVALID_CREDENTIALS', 'The email address or the password is wrong.', {
        hint: 'After several failures an account is locked for a while, even to the right password.',
      });
    });
  }

  /** Replaces a session that awaits its second factor with a full one, and gives that one's token. */
  async withCode(session: Session, code: string, address: string): Promise<string> {
    if (session.nextStep !== 'second-factor')
      throw new Refusal('conflict', 'ALREADY_SIGNED_IN', 'You are already signed in.');
    return this.budgets.spendOnFailure(BUDGETS.failedProof, session.identity.person.id, async () => {
      const token = await this.db.transaction((tx) => this.tryCode(tx, session, code, address));
      if (!token) throw wrongCode();
      return token;
    });
  }

  signOut({ hash, identity: { person } }: Session): Promise<void> {
    return this.db.transaction(async (tx) => {
      await this.sessions.end(tx, hash);
      await this.accounts.record(tx, signedInAuthor(person.id), person.id, { action: 'person.signed_out' });
    });
  }

  private async tryPassword(email: string, password: string, address: string): Promise<string | undefined> {
    const found = await this.accounts.find(email);
    const matched = await matchesPassword(found?.passwordHash ?? null, password);
    if (!found) return undefined;
    const rules = await this.rules.ofPerson(found.id);
    return this.db.transaction(async (tx) => {
      const person = await this.accounts.lock(tx, found.id);
      if (this.lockout.lockedForMs(person, rules) > 0) return undefined;
      if (!matched || person.passwordHash !== found.passwordHash) {
        await this.lockout.countFailure(tx, person, rules, { address, factor: 'password' });
        return undefined;
      }
      if (await this.sessions.isPasswordBarred(tx, person.id)) throw signOnRequired();
      // The count of failures stands until the code is right too, or the password would buy endless guesses.
      const awaitsSecondFactor = await this.secondFactors.isEnrolled(tx, person.id);
      if (awaitsSecondFactor) return this.sessions.open(tx, person.id, { awaitsSecondFactor });
      return this.complete(tx, person.id, { address });
    });
  }

  private async tryCode(
    tx: Transaction,
    { hash, identity, rules }: Session,
    code: string,
    address: string,
  ): Promise<string | undefined> {
    const person = await this.accounts.lock(tx, identity.person.id);
    const lockedForMs = this.lockout.lockedForMs(person, rules);
    if (lockedForMs > 0) throw rateLimited('The account is locked after several failed attempts.', lockedForMs);
    const factor = await this.secondFactors.spend(tx, person.id, code);
    if (!factor) {
      await this.lockout.countFailure(tx, person, rules, { address, factor: 'code' });
      return undefined;
    }
    if (!(await this.sessions.end(tx, hash))) throw notSignedIn();
    return this.complete(tx, person.id, { address, factor }, identity.onlyIn ?? undefined);
  }

  private async complete(
    tx: Transaction,
    personId: string,
    details: Record<string, unknown>,
    onlyIn?: string,
  ): Promise<string> {
    await tx.manager.update(Person, personId, NO_FAILURES);
    const token = await this.sessions.open(tx, personId, { onlyIn });
    await this.accounts.record(tx, signedInAuthor(personId), personId, { action: 'person.signed_in', details, onlyIn });
    return token;
  }
}
