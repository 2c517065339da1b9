import { ApiProperty, OmitType, PartialType } from '@nestjs/swagger';
import { Matches, ValidateBy } from 'class-validator';
import { IsText, MayBeAbsent, Trimmed } from '../infra/http/dto-fields.js';
import { BASE_URL_RULE, MAX_SECRET_LENGTH, NAME_RULE } from './credential-schemas.js';

function IsBaseUrl(): PropertyDecorator {
  const validate = (value: unknown): boolean => typeof value === 'string' && BASE_URL_RULE.test(value);
  return ValidateBy({ name: 'format', validator: { validate, defaultMessage: () => BASE_URL_RULE.message } });
}

export class AgentSecretDto {
  @ApiProperty({ description: "What an agent node's `secrets` names." })
  @IsText(100)
  @Matches(NAME_RULE.pattern, { message: NAME_RULE.message })
  name!: string;

  @ApiProperty({ description: 'It is never read back.' })
  @IsText(MAX_SECRET_LENGTH)
  @Trimmed()
  value!: string;

  @MayBeAbsent({ description: 'What it is for. Agents read this.' })
  @IsText(500, { mayBeBlank: true })
  description?: string;

  @MayBeAbsent({ description: 'The only origin that the value may be sent to.' })
  @IsText(2048)
  @IsBaseUrl()
  @Trimmed()
  origin?: string;
}

export class AgentSecretChangeDto extends PartialType(OmitType(AgentSecretDto, ['name']), {
  skipNullProperties: false,
}) {}
