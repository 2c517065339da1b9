import { Body, Controller, Delete, Get, Param, Put } from '@nestjs/common';
import type { Actor } from '../auth/actor.js';
import { Access, CurrentActor } from '../auth/guards/access.js';
import { NAME_IN_PATH } from '../automations/fields.js';
import { Answers } from '../infra/http/answers.js';
import {
  type AutomationTriggers,
  automationTriggersSchema,
  type TriggerDeleted,
  triggerDeletedSchema,
  type TriggerSet,
  triggerSetSchema,
} from './schemas.js';
import { type TriggerRequest, triggerSchema } from './trigger-definition.js';
import { TriggerReader } from './trigger-reader.js';
import { TriggersService } from './triggers.service.js';

@Controller('api/v1/automations/:name/triggers')
export class TriggersController {
  constructor(
    private readonly triggers: TriggersService,
    private readonly reader: TriggerReader,
  ) {}

  @Get()
  @Access('member')
  @Answers("An automation's trigger, and when it fires next", automationTriggersSchema)
  get(@CurrentActor() actor: Actor, @Param('name', NAME_IN_PATH) name: string): Promise<AutomationTriggers> {
    return this.reader.ofAutomation(actor, name);
  }

  @Put()
  @Access('developer')
  @Answers("Set or replace an automation's trigger", triggerSetSchema)
  set(
    @CurrentActor() actor: Actor,
    @Param('name', NAME_IN_PATH) name: string,
    @Body({ schema: triggerSchema }) trigger: TriggerRequest,
  ): Promise<TriggerSet> {
    return this.triggers.set(actor, name, trigger);
  }

  @Delete()
  @Access('developer')
  @Answers("Remove an automation's trigger", triggerDeletedSchema)
  delete(@CurrentActor() actor: Actor, @Param('name', NAME_IN_PATH) name: string): Promise<TriggerDeleted> {
    return this.triggers.delete(actor, name);
  }
}
