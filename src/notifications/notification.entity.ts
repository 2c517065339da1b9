import { Column, CreateDateColumn, Entity, PrimaryColumn } from 'typeorm';

@Entity('notifications')
export class Notification {
  @PrimaryColumn('text') id!: string;
  @Column('text') organizationId!: string;
  @Column('text') personId!: string;
  @Column('text') kind!: string;
  @Column('text') title!: string;
  @Column('text', { nullable: true }) message!: string | null;
  @Column('text', { nullable: true }) link!: string | null;
  @Column('text', { nullable: true }) sentByRunId!: string | null;
  @Column('timestamptz', { nullable: true }) readAt!: Date | null;
  @CreateDateColumn({ type: 'timestamptz' }) createdAt!: Date;
}
