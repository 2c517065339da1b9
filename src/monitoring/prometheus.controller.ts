import { Controller, Get, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import { Access } from '../auth/guards/access.js';
import { bearerOf } from '../auth/guards/authentication.guard.js';
import { AnswersFile } from '../infra/http/answers.js';
import { PrometheusService } from './prometheus.service.js';

@Controller('metrics')
export class PrometheusController {
  constructor(private readonly prometheus: PrometheusService) {}

  @Get()
  @Access('public')
  @AnswersFile('Prometheus metrics, for the bearer of TALE_METRICS_TOKEN', ['text/plain'])
  async scrape(@Req() request: Request, @Res() response: Response): Promise<void> {
    const text = await this.prometheus.scrape(bearerOf(request));
    response.setHeader('Content-Type', 'text/plain; version=0.0.4; charset=utf-8').end(text);
  }
}
