import { Column, CreateDateColumn, Entity, PrimaryColumn } from 'typeorm';
import type { Role } from '../../auth/actor.js';

@Entity('invitations')
export class Invitation {
  @PrimaryColumn('text') id!: string;
  @Column('text') organizationId!: string;
  /** In lower case. */
  @Column('text') email!: string;
  @Column('text') role!: Role;
  @Column('text') hash!: string;
  @Column('text') invitedBy!: string;
  @Column('timestamptz') expiresAt!: Date;
  @CreateDateColumn({ type: 'timestamptz' }) createdAt!: Date;
}
