import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter, type NestExpressApplication } from '@nestjs/platform-express';
import { AppModule } from './app.module.js';
import type { Config } from './infra/config/config.js';
import type { Database } from './infra/database/database.js';
import { InputPipe } from './infra/http/input.pipe.js';
import { RefusalFilter } from './infra/http/refusal.filter.js';
import { OpenApiService } from './openapi/openapi.service.js';

/** Builds every module. Nothing listens and no job is taken until the caller says so. */
export async function createApplication(config: Config, database: Database): Promise<NestExpressApplication> {
  const app = await NestFactory.create<NestExpressApplication>(AppModule.with(config, database), new ExpressAdapter(), {
    abortOnError: false,
    bodyParser: false,
    logger: false,
  });
  app.disable('x-powered-by').disable('etag');
  app.useGlobalFilters(new RefusalFilter()).useGlobalPipes(new InputPipe());
  app.get(OpenApiService).describe(app);
  return app.init();
}
