import { Module } from '@nestjs/common';
import { AutomationsModule } from '../automations/automations.module.js';
import { HealthModule } from '../health/health.module.js';
import { ActivityLog } from './activity-log.js';
import { PrometheusController } from './prometheus.controller.js';
import { PrometheusService } from './prometheus.service.js';

@Module({
  imports: [AutomationsModule, HealthModule],
  controllers: [PrometheusController],
  providers: [ActivityLog, PrometheusService],
})
export class MonitoringModule {}
