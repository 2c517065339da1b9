import { IsInt, Max, Min } from 'class-validator';
import { MayBeAbsent } from '../../infra/http/dto-fields.js';
import { NameField } from '../dto-fields.js';

export class NewKeyDto {
  @NameField() name!: string;

  @MayBeAbsent({ minimum: 1, maximum: 3650, description: 'Left out, the key does not expire.' })
  @Max(3650)
  @Min(1)
  @IsInt()
  expiresInDays?: number;
}
