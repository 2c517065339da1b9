import { Column, Entity, PrimaryColumn } from 'typeorm';

@Entity('branding_images')
export class BrandingImage {
  /** New with each upload and hard to guess: it is the image's public address. */
  @PrimaryColumn('text') id!: string;
  @Column('text') organizationId!: string;
  @Column('text') filename!: string;
  @Column('text') mediaType!: string;
  @Column('integer') sizeBytes!: number;
  @Column('bytea', { select: false }) bytes!: Buffer;
}
