import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Sandbox } from '../engine/sandbox/sandbox.js';

/** The one sandbox of this process. */
@Injectable()
export class SandboxProvider implements OnApplicationShutdown {
  readonly sandbox = new Sandbox();

  onApplicationShutdown(): Promise<void> {
    return this.sandbox.close();
  }
}
