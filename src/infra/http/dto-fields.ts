import { applyDecorators } from '@nestjs/common';
import { ApiProperty, ApiPropertyOptional, type ApiPropertyOptions } from '@nestjs/swagger';
import { Transform } from 'class-transformer';
import { IsBoolean, IsString, Matches, MaxLength, ValidateIf } from 'class-validator';

/** Decorators that both check a DTO's field and describe it for OpenAPI. */

export function IsText(maxLength: number, { mayBeBlank = false } = {}): PropertyDecorator {
  return applyDecorators(
    ApiProperty({ type: String, maxLength }),
    IsString(),
    MaxLength(maxLength),
    Matches(/^[^\0\p{Surrogate}]*$/u, { message: '$property must not hold NUL or half a surrogate pair' }),
    ...(mayBeBlank ? [] : [Matches(/\S/, { message: '$property must not be blank' })]),
  );
}

/** Put it first. Unlike `IsOptional`, it lets null through only for a `nullable` field. */
export function MayBeAbsent(options: ApiPropertyOptions = {}): PropertyDecorator {
  return applyDecorators(
    ApiPropertyOptional(options),
    ValidateIf((_dto, value) => value !== undefined && !(options.nullable && value === null)),
  );
}

function Tidied(tidy: (text: string) => string): PropertyDecorator {
  return Transform(({ value }: { value: unknown }) => (typeof value === 'string' ? tidy(value) : value));
}

/** Pasted text often ends with a line break. */
export const Trimmed = (): PropertyDecorator => Tidied((text) => text.trim());

/** And trimmed. */
export const LowerCased = (): PropertyDecorator => Tidied((text) => text.trim().toLowerCase());

/** `true` or `false` in a query string. */
export function IsFlag(): PropertyDecorator {
  return applyDecorators(
    MayBeAbsent({ type: Boolean }),
    Transform(({ value }: { value: unknown }) => (value === 'true' || value === 'false' ? value === 'true' : value)),
    IsBoolean(),
  );
}
