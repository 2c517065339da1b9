import { applyDecorators, HttpCode } from '@nestjs/common';
import { ApiOperation, ApiResponse } from '@nestjs/swagger';
import type { z } from 'zod';

/** A route's summary, status and answer, for the OpenAPI document and the clients typed from it. */
export function Answers(summary: string, schema?: z.ZodType, status = 200): MethodDecorator {
  return applyDecorators(HttpCode(status), ApiOperation({ summary }), ApiResponse({ status, standardSchema: schema }));
}

/** Like `Answers`, for a route that sends a file of one of these types. */
export function AnswersFile(summary: string, mediaTypes: readonly string[]): MethodDecorator {
  const content = Object.fromEntries(
    mediaTypes.map((type) => [type, { schema: { type: 'string', format: 'binary' } }]),
  );
  return applyDecorators(ApiOperation({ summary }), ApiResponse({ status: 200, content }));
}
