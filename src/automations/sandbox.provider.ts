import type { FactoryProvider, OnApplicationShutdown } from '@nestjs/common';
import { Sandbox } from '../engine/sandbox/sandbox.js';
import { DeploymentSettings } from '../settings/kinds/deployment-settings.js';

/** The one sandbox of this process. */
export class SandboxProvider implements OnApplicationShutdown {
  constructor(readonly sandbox: Sandbox) {}

  onApplicationShutdown(): Promise<void> {
    return this.sandbox.close();
  }
}

export const SANDBOX_FROM_SETTINGS: FactoryProvider<SandboxProvider> = {
  provide: SandboxProvider,
  inject: [DeploymentSettings],
  useFactory: async (deployment: DeploymentSettings) =>
    new SandboxProvider(new Sandbox(await deployment.sandboxRuntime())),
};
