import { Module } from '@nestjs/common';
import { PagesController } from './pages.controller.js';

/** Imported last: its catch-all route is tried only after every other one. */
@Module({ controllers: [PagesController] })
export class ConsoleModule {}
