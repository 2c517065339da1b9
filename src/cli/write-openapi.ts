import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { AppModule } from '../app.module.js';
import type { Config } from '../infra/config/config.js';
import type { Database } from '../infra/database/database.js';
import { buildDocument } from '../openapi/build-document.js';
import { writeText } from './write-text.js';

export async function writeOpenApi(file: string | undefined): Promise<void> {
  // Preview mode reads the modules and constructs none of their classes, so nothing uses these two.
  const modules = AppModule.with({} as Config, {} as Database);
  const app = await NestFactory.create(modules, new ExpressAdapter(), {
    preview: true,
    abortOnError: false,
    logger: false,
  });
  const json = JSON.stringify(buildDocument(app), null, 2);
  if (file) writeText(file, `${json}\n`);
  else console.log(json);
}
