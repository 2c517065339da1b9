import { Injectable } from '@nestjs/common';
import { IdentitiesService, IDENTITY_COLUMNS } from '../../auth/identities.service.js';
import { notSignedIn } from '../../auth/guards/authentication.guard.js';
import { type Identity, isEndedEverywhere } from '../../auth/identity.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { Database } from '../../infra/database/database.js';
import type { Sql, Transaction } from '../../infra/database/sql.js';
import { newToken, sha256 } from '../../infra/ids.js';
import { Upkeep } from '../../infra/queue/upkeep.js';
import { PolicyRegistry } from '../../settings/policies/policy-registry.js';
import { IDLE_TIMEOUT_POLICY, TWO_FACTOR_POLICY } from '../rules/policy-definitions.js';
import { asksAfterSignOn, idleMinutesOf } from '../rules/sign-in-rules.js';
import { SignInRulesService } from '../rules/sign-in-rules.service.js';
import type { Session, Step } from './session.js';

export const SESSION_LIFE_MS = 30 * DAY_MS;
const SECOND_FACTOR_WAIT_MS = 10 * MINUTE_MS;
/** Activity is written no more often than this. */
const ACTIVITY_GRAIN_MS = 5000;

/**
 * The memberships that a password does not open. Those whom the issuer may not sign in keep theirs, and the operator's
 * reset is the way back in, for a day.
 */
const barredPasswords = (isDeploymentEditor: string): string => `
  SELECT m.organization_id, m.person_id FROM single_sign_ons s JOIN memberships m USING (organization_id)
  JOIN people p ON p.id = m.person_id
  WHERE NOT s.allows_passwords AND (s.admits_owners OR m.role <> 'owner')
    AND (s.admits_deployment_editors OR NOT ${isDeploymentEditor})
    AND (p.password_reset_at IS NULL OR p.password_reset_at < now() - interval '1 day')`;

interface Opening {
  awaitsSecondFactor?: boolean;
  /** The organization whose issuer signed the person in. */
  onlyIn?: string;
}

interface SessionRow extends Omit<Identity, 'credential'> {
  awaitsSecondFactor: boolean;
  idleMs: number;
  passwordChangedAt: Date;
  askedAt: Date | null;
  recoveryCodesLeft: number | null;
}

/** Sessions are read afresh for each request, so an ended one is ended in every process. */
@Injectable()
export class SessionsService {
  private readonly barredPasswords: string;

  constructor(
    private readonly db: Database,
    private readonly rules: SignInRulesService,
    upkeep: Upkeep,
    policies: PolicyRegistry,
    identities: IdentitiesService,
  ) {
    this.barredPasswords = barredPasswords(identities.isDeploymentEditorSql());
    policies.add(TWO_FACTOR_POLICY, {
      onChange: async (tx, { organizationId }, before, after) => {
        // Those sessions have shown no code.
        if (asksAfterSignOn(after) && !asksAfterSignOn(before)) await this.endSignOns(tx, organizationId);
      },
    });
    policies.add(IDLE_TIMEOUT_POLICY, {
      onChange: (tx, { organizationId }, before) => this.endIdle(tx, organizationId, idleMinutesOf(before)),
    });
    upkeep.every(HOUR_MS, 'prune sessions', () => db.rows('DELETE FROM sessions WHERE expires_at < now()'));
  }

  /** Gives the token for the cookie. */
  async open(tx: Transaction, personId: string, { awaitsSecondFactor = false, onlyIn }: Opening = {}): Promise<string> {
    const token = newToken('tale_session');
    await tx.rows(
      `INSERT INTO sessions (hash, person_id, awaits_second_factor, expires_at, only_in, ended_in)
       VALUES ($1, $2::text, $3, now() + $4 * interval '1 millisecond', $5::text,
               ARRAY(SELECT organization_id::text FROM (${this.barredPasswords}) b WHERE person_id = $2 AND $5 IS NULL))`,
      [
        sha256(token),
        personId,
        awaitsSecondFactor,
        awaitsSecondFactor ? SECOND_FACTOR_WAIT_MS : SESSION_LIFE_MS,
        onlyIn ?? null,
      ],
    );
    return token;
  }

  /** Whether there was such a session. */
  async end(sql: Sql, hash: string): Promise<boolean> {
    return Boolean(await sql.row('DELETE FROM sessions WHERE hash = $1 RETURNING hash', [hash]));
  }

  async endAll(tx: Transaction, personId: string, exceptHash = ''): Promise<void> {
    await tx.rows('DELETE FROM sessions WHERE person_id = $1 AND hash <> $2', [personId, exceptHash]);
  }

  /** The person's sessions go on in their other organizations only, even if this one lets the person back in. */
  async endIn(tx: Transaction, organizationId: string, personId: string): Promise<void> {
    await tx.rows(
      'UPDATE sessions SET ended_in = array_append(ended_in, $1) WHERE person_id = $2 AND $1 <> ALL(ended_in)',
      [organizationId, personId],
    );
  }

  /** Whether the person has organizations, and each of them takes single sign-on only. */
  async isPasswordBarred(sql: Sql, personId: string): Promise<boolean> {
    const found = await sql.row<{ isBarred: boolean | null }>(
      `SELECT bool_and((organization_id, person_id) IN (${this.barredPasswords})) AS "isBarred" FROM memberships
       WHERE person_id = $1 AND role <> 'disabled'`,
      [personId],
    );
    return found?.isBarred ?? false;
  }

  /** If the organization takes single sign-on only, ends there the sessions that a password opened. */
  async endBarredPasswords(tx: Transaction, organizationId: string): Promise<void> {
    await tx.rows(
      `UPDATE sessions SET ended_in = array_append(ended_in, $1) WHERE only_in IS NULL AND $1 <> ALL(ended_in)
         AND person_id IN (SELECT person_id FROM (${this.barredPasswords}) b WHERE organization_id = $1)`,
      [organizationId],
    );
  }

  /** Ends the sessions that the organization's issuer opened: one person's, or everyone's. */
  async endSignOns(tx: Transaction, organizationId: string, personId: string | null = null): Promise<void> {
    await tx.rows('DELETE FROM sessions WHERE only_in = $1 AND ($2::text IS NULL OR person_id = $2)', [
      organizationId,
      personId,
    ]);
  }

  /** The organizations in which a session was ended. No other can end it until the commit. */
  async lockEndings(tx: Transaction, hash: string): Promise<string[]> {
    const row = await tx.row<{ ids: string[] }>('SELECT ended_in AS ids FROM sessions WHERE hash = $1 FOR SHARE', [
      hash,
    ]);
    if (!row) throw notSignedIn();
    return row.ids;
  }

  /** Gives a new token if the session was ended in the organization, so that no copy of the old one gets back in. */
  async readmit(tx: Transaction, hash: string, organizationId: string): Promise<string | undefined> {
    const token = newToken('tale_session');
    const renewed = await tx.row(
      `UPDATE sessions SET hash = $3, ended_in = array_remove(ended_in, $2)
       WHERE hash = $1 AND $2 = ANY(ended_in) RETURNING hash`,
      [hash, organizationId, sha256(token)],
    );
    return renewed ? token : undefined;
  }

  /** The live session of a token. Finding it counts as activity. */
  resume(token: string): Promise<Session | undefined> {
    return this.find(sha256(token), { isActivity: true });
  }

  /** For an open stream, which must not keep an idle session alive. */
  peek(hash: string): Promise<Session | undefined> {
    return this.find(hash, { isActivity: false });
  }

  /** An idle session is otherwise ended when it is next used, and a looser policy would bring it back. */
  private async endIdle(tx: Transaction, organizationId: string, idleMinutes: number): Promise<void> {
    if (idleMinutes === Infinity) return;
    await tx.rows(
      `DELETE FROM sessions WHERE last_seen_at < now() - $2 * interval '1 minute'
         AND person_id IN (SELECT person_id FROM memberships WHERE organization_id = $1 AND role <> 'disabled')`,
      [organizationId, idleMinutes],
    );
  }

  private async find(hash: string, { isActivity }: { isActivity: boolean }): Promise<Session | undefined> {
    const row = await this.load(hash);
    if (!row || isEndedEverywhere(row)) return undefined;
    const { person, organizations, endedIn, onlyIn, idleMs, recoveryCodesLeft } = row;
    const rules = await this.rules.ofOrganizations([...organizations, ...endedIn]);
    if (idleMs > rules.idleMinutes * MINUTE_MS) {
      await this.end(this.db, hash);
      return undefined;
    }
    if (isActivity && idleMs > ACTIVITY_GRAIN_MS)
      await this.db.rows('UPDATE sessions SET last_seen_at = now() WHERE hash = $1', [hash]);
    // With single sign-on, the password is the issuer's concern, and by default so is the second factor.
    const isExempt = onlyIn !== null && !rules.asksAfterSignOn;
    const enrolBy = isExempt ? Infinity : await this.enrolmentDeadline(row, rules.secondFactorGraceDays);
    const passwordExpiresAt = onlyIn ? Infinity : row.passwordChangedAt.getTime() + rules.rotationDays * DAY_MS;
    const nextStep = nextStepOf(row, passwordExpiresAt, enrolBy);
    return {
      hash,
      identity: { person, organizations, endedIn, onlyIn, credential: { kind: 'session', hash } },
      rules,
      nextStep,
      recoveryCodesLeft,
      enrolBy,
      passwordExpiresAt,
    };
  }

  private load(hash: string): Promise<SessionRow | undefined> {
    return this.db.row<SessionRow>(
      `SELECT ${IDENTITY_COLUMNS}, c.awaits_second_factor AS "awaitsSecondFactor",
              extract(epoch FROM now() - c.last_seen_at)::float8 * 1000 AS "idleMs",
              p.password_changed_at AS "passwordChangedAt", p.second_factor_asked_at AS "askedAt",
              cardinality(f.recovery_code_hashes) AS "recoveryCodesLeft"
       FROM sessions c JOIN people p ON p.id = c.person_id LEFT JOIN second_factors f ON f.person_id = p.id
       WHERE c.hash = $1 AND c.expires_at > now()`,
      [hash],
    );
  }

  /** The grace period starts when the person is first asked, and is forgotten once nothing is asked of them. */
  private async enrolmentDeadline(row: SessionRow, graceDays: number): Promise<number> {
    const mustEnrol = graceDays !== Infinity && row.recoveryCodesLeft === null;
    const askedAt = mustEnrol ? (row.askedAt ?? new Date()) : null;
    if (askedAt !== row.askedAt) {
      await this.db.rows('UPDATE people SET second_factor_asked_at = $2 WHERE id = $1', [row.person.id, askedAt]);
    }
    return askedAt ? askedAt.getTime() + graceDays * DAY_MS : Infinity;
  }
}

function nextStepOf({ awaitsSecondFactor }: SessionRow, passwordExpiresAt: number, enrolBy: number): Step | null {
  if (awaitsSecondFactor) return 'second-factor';
  if (passwordExpiresAt <= Date.now()) return 'password-change';
  return enrolBy <= Date.now() ? 'enrolment' : null;
}

export async function endEverySession(tx: Transaction): Promise<void> {
  await tx.rows('DELETE FROM sessions');
}
