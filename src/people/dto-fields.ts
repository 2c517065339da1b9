import { applyDecorators } from '@nestjs/common';
import { ApiProperty } from '@nestjs/swagger';
import { ArrayNotEmpty, ArrayUnique, IsArray, IsIn, IsString, Length, Matches, MaxLength } from 'class-validator';
import { z } from 'zod';
import type { Role } from '../auth/actor.js';
import { SCOPES } from '../auth/scope-names.js';
import { IsText, LowerCased, Trimmed } from '../infra/http/dto-fields.js';

export const MAX_PASSWORD_LENGTH = 1024;
export const MAX_NAME_LENGTH = 200;
export const MAX_EMAIL_LENGTH = 254;

export function EmailField(): PropertyDecorator {
  return applyDecorators(
    ApiProperty({ type: String, format: 'email' }),
    LowerCased(),
    IsString(),
    MaxLength(MAX_EMAIL_LENGTH),
    Matches(z.regexes.html5Email, { message: 'Expected an email address' }),
  );
}

export function NameField(): PropertyDecorator {
  return applyDecorators(
    Trimmed(),
    IsText(MAX_NAME_LENGTH),
    Matches(/^\P{Cc}*$/u, { message: 'Must be one line of text' }),
  );
}

/** A password, a token or a code. */
export function SecretField(): PropertyDecorator {
  return applyDecorators(ApiProperty({ type: String, format: 'password' }), IsString(), Length(1, MAX_PASSWORD_LENGTH));
}

export function ScopesField(): PropertyDecorator {
  return applyDecorators(
    ApiProperty({ enum: SCOPES, isArray: true }),
    IsArray(),
    ArrayNotEmpty(),
    ArrayUnique(),
    IsIn(SCOPES, { each: true }),
  );
}

export function RoleField(roles: readonly Role[]): PropertyDecorator {
  return applyDecorators(ApiProperty({ enum: roles }), IsIn(roles));
}
