import { Body, Controller, Post } from '@nestjs/common';
import { ApiProperty } from '@nestjs/swagger';
import { IsString, Matches, MaxLength } from 'class-validator';
import { Access, CurrentIdentity } from '../../auth/guards/access.js';
import type { Identity, OrganizationAccess } from '../../auth/identity.js';
import { organizationAccessSchema } from '../../auth/me.controller.js';
import { SLUG } from '../../infra/config/environment.js';
import { Answers } from '../../infra/http/answers.js';
import { LowerCased } from '../../infra/http/dto-fields.js';
import { NameField } from '../dto-fields.js';
import { OrganizationsService } from './organizations.service.js';

class NewOrganizationDto {
  @ApiProperty({ maxLength: 64, example: 'acme-labs' })
  @LowerCased()
  @Matches(SLUG, { message: 'Must be letters and digits, joined by hyphens' })
  @MaxLength(64)
  @IsString()
  slug!: string;

  @NameField() name!: string;
}

@Controller('api/v1/organizations')
export class OrganizationsController {
  constructor(private readonly organizations: OrganizationsService) {}

  @Post()
  @Access('person', 'signed-in')
  @Answers('Create an organization, as a deployment editor', organizationAccessSchema, 201)
  create(
    @CurrentIdentity() identity: Identity,
    @Body() { slug, name }: NewOrganizationDto,
  ): Promise<OrganizationAccess> {
    return this.organizations.create(identity, slug, name);
  }
}
