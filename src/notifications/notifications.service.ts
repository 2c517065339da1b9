import { Injectable } from '@nestjs/common';
import { hasRole, type Role, ROLES } from '../auth/actor.js';
import { memberReads } from '../auth/project-teams.js';
import { SIGNAL_CHANNEL } from '../infra/database/signals.js';
import type { Sql, Transaction } from '../infra/database/sql.js';
import { newId } from '../infra/ids.js';
import { EmailsService } from './emails.service.js';

/** Sent when a person's inbox changes, with the payload `<organization id> <person id>`. */
export const INBOX_SIGNAL = 'inbox';

const SIGNAL_INBOX = `pg_notify('${SIGNAL_CHANNEL}', concat_ws(' ', '${INBOX_SIGNAL}', organization_id, person_id))`;

export interface Notice {
  /** What it is about, as in `approval.requested`. */
  kind: string;
  title: string;
  message?: string;
  /** A path in the app, or an https URL. */
  link?: string;
  /** The run whose own step sent it. */
  sentByRunId?: string;
  /** What it asks its readers to settle. `markSettled` then marks it as read. */
  topic?: string;
}

const rolesFrom = (least: Role): Role[] => ROLES.filter((role) => hasRole({ role }, least));

/** A notice may quote anything, and must never fail the change that it reports. */
const storable = (text: string | undefined): string | null => text?.replaceAll('\0', '\uFFFD') ?? null;

@Injectable()
export class NotificationsService {
  constructor(private readonly emails: EmailsService) {}

  /** Puts the notice in each person's inbox, and sends it by email once the transaction has committed. */
  async notify(tx: Transaction, organizationId: string, personIds: readonly string[], notice: Notice): Promise<void> {
    const people = [...new Set(personIds)];
    if (people.length === 0) return;
    const ids = people.map(() => newId('ntf'));
    const { kind, title, message, link, sentByRunId = null, topic = null } = notice;
    await tx.rows(
      `INSERT INTO notifications (id, person_id, organization_id, kind, title, message, link, sent_by_run_id, topic)
       SELECT id, person_id, $3::text, $4, $5, $6, $7, $8, $9 FROM unnest($1::text[], $2::text[]) AS given (id, person_id)
       RETURNING ${SIGNAL_INBOX}`,
      [ids, people, organizationId, kind, ...[title, message, link].map(storable), sentByRunId, topic],
    );
    await this.emails.enqueue(tx, ids);
  }

  async notifyAdmins(tx: Transaction, organizationId: string, notice: Notice): Promise<void> {
    await this.notify(tx, organizationId, await this.peopleWithRole(tx, organizationId, 'admin'), notice);
  }

  /** The members who have this role or a higher one, and can read the project if one is given. */
  async peopleWithRole(
    sql: Sql,
    organizationId: string,
    least: Role,
    projectId: string | null = null,
  ): Promise<string[]> {
    const members = await sql.rows<{ id: string }>(
      `SELECT person_id AS id FROM memberships m
       WHERE organization_id = $1 AND role = ANY($2) AND ${memberReads('$3', 'm')}`,
      [organizationId, rolesFrom(least), projectId],
    );
    return members.map(({ id }) => id);
  }

  peopleWhoCanEdit(sql: Sql, organizationId: string, projectId: string): Promise<string[]> {
    return this.peopleWithRole(sql, organizationId, 'editor', projectId);
  }
}

export async function markSettled(sql: Sql, topics: string[]): Promise<void> {
  await sql.rows(
    `UPDATE notifications SET read_at = now() WHERE topic = ANY($1) AND read_at IS NULL RETURNING ${SIGNAL_INBOX}`,
    [topics],
  );
}

/** Takes a notice that is no longer true out of every inbox. */
export async function retract(sql: Sql, organizationId: string, { kind, title }: Notice): Promise<void> {
  await sql.rows(
    `DELETE FROM notifications WHERE organization_id = $1 AND kind = $2 AND title = $3 RETURNING ${SIGNAL_INBOX}`,
    [organizationId, kind, title],
  );
}

export async function deleteNotifications(sql: Sql, ids: string[]): Promise<void> {
  await sql.rows('DELETE FROM notifications WHERE id = ANY($1)', [ids]);
}
