import { Column, Entity, PrimaryColumn } from 'typeorm';

@Entity('agent_secrets')
export class AgentSecret {
  @PrimaryColumn('text') organizationId!: string;
  @PrimaryColumn('text') name!: string;
  @Column('text', { nullable: true }) description!: string | null;
  /** The only origin that the value may be sent to. Without one it is sent nowhere. */
  @Column('text', { nullable: true }) origin!: string | null;
  @Column('timestamptz') updatedAt!: Date;
}
