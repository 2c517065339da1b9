import { Injectable } from '@nestjs/common';
import type { Actor } from '../auth/actor.js';
import { hashValue } from '../infra/ids.js';
import { SecretStore } from '../infra/secrets/secret-store.js';
import type { Address } from './settings.schemas.js';

/** A hash covers masked text too, so it is keyed: a reader cannot test guesses of that text against it. */
@Injectable()
export class SettingHashes {
  constructor(private readonly secrets: SecretStore) {}

  ofStored({ organizationId }: Actor, { key }: Address, config: object): string {
    return this.secrets.fingerprint({ ownerId: organizationId, record: `setting/${key}` }, hashValue(config));
  }

  /** Null for a resource that is absent. */
  of(actor: Actor, address: Address, config: object | undefined): string | null {
    return config === undefined ? null : this.ofStored(actor, address, config);
  }
}
