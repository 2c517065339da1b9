import { Module } from '@nestjs/common';
import { McpModule } from '../mcp/mcp.module.js';
import { EventOutbox } from './event-outbox.js';
import { EventTools } from './events.tools.js';

@Module({ imports: [McpModule], providers: [EventOutbox, EventTools], exports: [EventOutbox] })
export class EventsModule {}
