import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { SettingsModule } from '../settings/settings.module.js';
import { BrandingController } from './branding.controller.js';
import { BrandingService } from './branding.service.js';

@Module({ imports: [AuditModule, SettingsModule], controllers: [BrandingController], providers: [BrandingService] })
export class BrandingModule {}
