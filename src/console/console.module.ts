import { Module } from '@nestjs/common';
import { AutomationsModule } from '../automations/automations.module.js';
import { PeopleModule } from '../people/people.module.js';
import { RunsModule } from '../runs/runs.module.js';
import { DocumentViewsController } from './documents.controller.js';
import { LiveController } from './live.controller.js';
import { LiveService } from './live.service.js';
import { PagesController } from './pages.controller.js';

/** Imported last: its catch-all route is tried only after every other one. */
@Module({
  imports: [AutomationsModule, PeopleModule, RunsModule],
  controllers: [DocumentViewsController, LiveController, PagesController],
  providers: [LiveService],
})
export class ConsoleModule {}
