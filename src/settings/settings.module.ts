import { Module } from '@nestjs/common';
import { KindRegistry } from './kind-registry.js';
import { PoliciesModule } from './policies/policies.module.js';

@Module({ imports: [PoliciesModule], providers: [KindRegistry], exports: [KindRegistry, PoliciesModule] })
export class SettingsModule {}
