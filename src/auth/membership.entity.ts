import { Column, CreateDateColumn, Entity, PrimaryColumn } from 'typeorm';
import type { Role } from './actor.js';

@Entity('memberships')
export class Membership {
  @PrimaryColumn('text') organizationId!: string;
  @PrimaryColumn('text') personId!: string;
  @Column('text') role!: Role;
  @CreateDateColumn({ type: 'timestamptz' }) createdAt!: Date;
}
