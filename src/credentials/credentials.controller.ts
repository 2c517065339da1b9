import { Body, Controller, Delete, Get, Param, Patch, Post } from '@nestjs/common';
import { z } from 'zod';
import type { Actor } from '../auth/actor.js';
import { Access, CurrentActor } from '../auth/guards/access.js';
import { Answers } from '../infra/http/answers.js';
import { CredentialChangeDto, NewCredentialDto } from './credentials.dto.js';
import { credentialSchema, CredentialsService, type CredentialView } from './credentials.service.js';

@Controller('api/v1/credentials')
export class CredentialsController {
  constructor(private readonly credentials: CredentialsService) {}

  @Get()
  @Access('developer')
  @Answers('List the credentials, without their secrets', z.object({ credentials: z.array(credentialSchema) }))
  async list(@CurrentActor() actor: Actor): Promise<{ credentials: CredentialView[] }> {
    return { credentials: await this.credentials.list(actor) };
  }

  @Post()
  @Access('developer')
  @Answers('Store a credential', credentialSchema, 201)
  create(@CurrentActor() actor: Actor, @Body() body: NewCredentialDto): Promise<CredentialView> {
    return this.credentials.create(actor, body);
  }

  @Patch(':name')
  @Access('developer')
  @Answers('Change a credential; another origin needs its secret again', credentialSchema)
  update(
    @CurrentActor() actor: Actor,
    @Param('name') name: string,
    @Body() body: CredentialChangeDto,
  ): Promise<CredentialView> {
    return this.credentials.update(actor, name, body);
  }

  @Delete(':name')
  @Access('developer')
  @Answers('Delete a credential', undefined, 204)
  remove(@CurrentActor() actor: Actor, @Param('name') name: string): Promise<void> {
    return this.credentials.remove(actor, name);
  }
}
