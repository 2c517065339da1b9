import { Body, Controller, Get, Param, Post, Req, Res } from '@nestjs/common';
import { ApiExcludeEndpoint } from '@nestjs/swagger';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { BUDGETS } from '../../auth/budgets/budget.js';
import { BudgetsService } from '../../auth/budgets/budgets.service.js';
import { ClientAddresses } from '../../auth/client-addresses.service.js';
import { Access } from '../../auth/guards/access.js';
import { Refusal } from '../../common/refusal.js';
import { Config } from '../../infra/config/config.js';
import { Answers } from '../../infra/http/answers.js';
import { IsText, LowerCased, MayBeAbsent } from '../../infra/http/dto-fields.js';
import { newToken } from '../../infra/ids.js';
import { MAX_EMAIL_LENGTH } from '../dto-fields.js';
import { SessionCookie } from '../sessions/session-cookie.js';
import { SignOnService } from './sign-on.service.js';

class SignOnDto {
  /** An email address, or an organization's slug. */
  @LowerCased() @IsText(MAX_EMAIL_LENGTH) who!: string;
  @MayBeAbsent() @IsText(1000) returnTo?: string;
}

const waysSchema = z.object({
  singleSignOn: z.boolean().describe('Whether any organization has an identity provider.'),
  assistants: z.boolean().describe('Whether assistants can sign in to the MCP endpoints with OAuth.'),
});

@Controller('api/auth')
export class SignOnController {
  constructor(
    private readonly signOn: SignOnService,
    private readonly cookie: SessionCookie,
    private readonly budgets: BudgetsService,
    private readonly addresses: ClientAddresses,
    private readonly config: Config,
  ) {}

  @Get('ways')
  @Access('public')
  @Answers('The ways to sign in, beside passwords and keys', waysSchema)
  async ways(): Promise<z.infer<typeof waysSchema>> {
    return { singleSignOn: await this.signOn.isOffered(), assistants: this.config.env.TALE_MCP_OAUTH };
  }

  @Post('sso')
  @Access('public')
  @Answers('Begin single sign-on', z.object({ url: z.string().describe("The identity provider's page.") }))
  async start(
    @Body() { who, returnTo = '/' }: SignOnDto,
    @Req() request: Request,
    @Res({ passthrough: true }) response: Response,
  ): Promise<{ url: string }> {
    // The issuer sends the browser back to the public address, where a cookie of another spelling would be missing.
    this.cookie.requireOwnOrigin(request, [this.config.publicUrl]);
    await this.budgets.spend(BUDGETS.signInStep, await this.addresses.of(request));
    const seed = newToken('seed');
    const url = await this.signOn.start(who, seed);
    this.cookie.setPending(response, new URLSearchParams({ seed, returnTo }));
    return { url };
  }

  @Get('sso/:slug/callback')
  @Access('public')
  @ApiExcludeEndpoint()
  async finish(@Param('slug') slug: string, @Req() request: Request, @Res() response: Response): Promise<void> {
    const { publicUrl } = this.config;
    const address = await this.addresses.of(request);
    await this.budgets.spend(BUDGETS.signInStep, address);
    const pending = this.cookie.takePending(request, response);
    const asked = URL.parse(pending.get('returnTo') ?? '/', publicUrl);
    const page = asked?.origin === publicUrl ? asked : new URL(publicUrl);
    try {
      const answer = new URL(request.url, publicUrl).searchParams;
      // Without the cookie, no state can match.
      const seed = pending.get('seed') ?? newToken('seed');
      await this.cookie.set(response, await this.signOn.finish(slug, seed, answer, address));
      page.searchParams.delete('failure');
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      page.searchParams.set('failure', error.code);
    }
    response.redirect(303, page.href);
  }
}
