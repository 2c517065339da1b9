import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { PinnedTool } from './pinned-tool.js';
import type { Offers } from '../discovery/offers.js';
import type { StoredSettings } from './server-settings.js';

/** Which secrets the store holds for a server. */
export interface StoredSecrets {
  apiKey: boolean;
  clientSecret: boolean;
  consent: boolean;
  envNames: string[];
}

@Entity('mcp_servers')
export class McpServer {
  @PrimaryColumn('text') id!: string;
  @Column('text') organizationId!: string;
  @Column('text') name!: string;
  @Column('json') settings!: StoredSettings;
  @Column('json') stored!: StoredSecrets;
  @Column('boolean') enabled!: boolean;
  /** Raised by every change that open connections must not outlive. */
  @Column('int') revision!: number;
  /** Names the OAuth grant. A new one disowns the old tokens, and any renewal of them that is under way. */
  @Column('text') grantId!: string;
  /** How the last attempt to connect ended. */
  @Column('text') health!: 'discovering' | 'active' | 'error';
  @Column('text', { nullable: true }) lastError!: string | null;
  @Column('timestamptz', { nullable: true }) lastConnectedAt!: Date | null;
  @Column('int') discoveriesAsked!: number;
  @Column('int') discoveriesDone!: number;
  @Column('json', { nullable: true }) offers!: Offers | null;
  @Column('json') tools!: PinnedTool[];
  @Column('int') toolsVersion!: number;
  @Column('timestamptz') createdAt!: Date;
}
