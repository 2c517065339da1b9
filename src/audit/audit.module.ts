import { Module } from '@nestjs/common';
import { AuditReader } from './audit-reader.js';
import { AuditVerifier } from './audit-verifier.js';
import { AuditController } from './audit.controller.js';
import { AuditService } from './audit.service.js';

@Module({
  controllers: [AuditController],
  providers: [AuditReader, AuditService, AuditVerifier],
  exports: [AuditService],
})
export class AuditModule {}
