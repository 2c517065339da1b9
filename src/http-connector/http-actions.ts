import { Injectable } from '@nestjs/common';
import type { JsonObject } from '../common/json.js';
import { ActionRegistry } from '../connectors/action-registry.js';
import type { ActionContext, Destination, LiveAction, PreparedCall } from '../connectors/live-action.js';
import { CredentialsService } from '../credentials/credentials.service.js';
import type { UsableCredential } from '../credentials/usable-credential.js';
import { httpGet, httpSend } from '../engine/catalog/built-in/http.js';
import { chooseCredential, type HttpInput } from './build-request.js';
import { HttpSender } from './http-sender.js';
import { settledRequest } from './settled-request.js';

const AS_THE_URL_SAYS: Destination = { shown: undefined };

/** The live side of http.get and http.send. */
@Injectable()
export class HttpActions {
  constructor(
    private readonly credentials: CredentialsService,
    sender: HttpSender,
    actions: ActionRegistry,
  ) {
    const prepare = async (input: JsonObject, context: ActionContext): Promise<PreparedCall> =>
      sender.prepare(input as HttpInput, context, await this.credentialFor(input, context));
    const destination = async (input: JsonObject, context: ActionContext): Promise<Destination> =>
      (await this.credentialFor(input, context))?.destination ?? AS_THE_URL_SAYS;
    const foresee: LiveAction['foresee'] = async (input, organizationId, name) => {
      const settled = settledRequest(input);
      if (!settled) return;
      // The address comes first, since a warning tells of a credential that is missing as well.
      if (!settled.url.startsWith('/')) sender.foresee({ url: settled.url }, undefined);
      const credential = chooseCredential(await credentials.usableBy(organizationId), name, settled.url);
      // A template may go on to spell the rest of the credential's base URL.
      const mayBeCovered = !settled.isWhole && credential?.mayCover(settled.url);
      sender.foresee(mayBeCovered ? { ...settled, url: '/' } : settled, credential);
    };
    actions.add({ definition: httpGet, prepare, foresee });
    actions.add({ definition: httpSend, approval: 'default', prepare, foresee, destination });
  }

  private async credentialFor(
    input: JsonObject,
    { run, credential }: ActionContext,
  ): Promise<UsableCredential | undefined> {
    return chooseCredential(await this.credentials.usableBy(run.organizationId), credential, input.url as string);
  }
}
