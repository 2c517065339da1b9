import { Module } from '@nestjs/common';
import { AuthModule } from '../auth/auth.module.js';
import { ConnectorsModule } from '../connectors/connectors.module.js';
import { CredentialsModule } from '../credentials/credentials.module.js';
import { HttpActions } from './http-actions.js';

@Module({ imports: [AuthModule, ConnectorsModule, CredentialsModule], providers: [HttpActions] })
export class HttpConnectorModule {}
