import { Module } from '@nestjs/common';
import { PoliciesService } from './policies.service.js';
import { PolicyRegistry } from './policy-registry.js';

/** SettingsModule exports it. It stands alone for PeopleModule, which SettingsModule depends on. */
@Module({ providers: [PoliciesService, PolicyRegistry], exports: [PoliciesService, PolicyRegistry] })
export class PoliciesModule {}
