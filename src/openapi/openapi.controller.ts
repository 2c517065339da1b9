import { Controller, Get, Res } from '@nestjs/common';
import type { Response } from 'express';
import { Access } from '../auth/guards/access.js';
import { anyObject } from '../infra/fields.js';
import { Answers } from '../infra/http/answers.js';
import { sendJsonText } from '../infra/http/send-json.js';
import { OpenApiService } from './openapi.service.js';

@Controller('api/v1/openapi.json')
export class OpenApiController {
  constructor(private readonly openApi: OpenApiService) {}

  @Get()
  @Access('public')
  @Answers('This document', anyObject)
  document(@Res() response: Response): void {
    sendJsonText(response, 200, this.openApi.json());
  }
}
