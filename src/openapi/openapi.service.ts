import { type INestApplication, Injectable } from '@nestjs/common';
import { buildDocument } from './build-document.js';

@Injectable()
export class OpenApiService {
  private app?: INestApplication;
  private written?: string;

  /** Nest cannot inject the application into itself, so whoever creates it hands it over. */
  describe(app: INestApplication): void {
    this.app = app;
  }

  /** Built at the first request, which keeps it out of the start. */
  json(): string {
    return (this.written ??= JSON.stringify(buildDocument(this.app as INestApplication)));
  }
}
