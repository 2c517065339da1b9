import { Column, CreateDateColumn, Entity, PrimaryColumn } from 'typeorm';

@Entity('people')
export class Person {
  @PrimaryColumn('text') id!: string;
  /** In lower case. */
  @Column('text') email!: string;
  @Column('text') name!: string;
  @Column('text') passwordHash!: string;
  @Column('timestamptz') passwordChangedAt!: Date;
  @Column('boolean') isFirstOwner!: boolean;
  @CreateDateColumn({ type: 'timestamptz' }) createdAt!: Date;
}
