import { Injectable } from '@nestjs/common';
import type { JsonObject } from '../common/json.js';
import { LIMITS } from '../common/limits.js';
import { merged } from '../common/merged.js';
import { Refusal } from '../common/refusal.js';
import { asStepFailure } from '../connectors/action-error.js';
import { CallSlots } from '../connectors/call-slots.js';
import type { ActionContext, PreparedCall } from '../connectors/live-action.js';
import { requestFailure } from '../connectors/upstream-failures.js';
import { AgentSecretsService } from '../credentials/agent-secrets.service.js';
import { CredentialPaces } from '../credentials/credential-paces.js';
import { exchangeSigned, type SignedRequest, signRequest } from '../credentials/signed-request.js';
import { takeRoom } from '../credentials/take-room.js';
import type { UsableCredential } from '../credentials/usable-credential.js';
import { defaultTimeoutMs, type HttpResponse } from '../engine/catalog/built-in/http.js';
import { Redactor } from '../engine/secrets/redactor.js';
import { storeRunFile } from '../files/run-files.js';
import { Database } from '../infra/database/database.js';
import type { OpenResponse } from '../infra/outbound/exchange.js';
import { OutboundError } from '../infra/outbound/outbound-error.js';
import { Outbound, type OutboundRequest } from '../infra/outbound/outbound.js';
import { readBody } from '../infra/outbound/response-body.js';
import { fillSecrets } from './agent-secrets.js';
import { answerAsFile, notStored } from './answer-file.js';
import { buildRequest, type HttpInput, isWrite } from './build-request.js';
import { addFileBody } from './file-bodies.js';
import { isAccepted, readResponse } from './read-response.js';
import { readHead } from './response-head.js';

const NOTHING_TO_REDACT = new Redactor([]);

/** Makes a step's HTTP request, and reads the answer into the output of http.get. */
@Injectable()
export class HttpSender {
  constructor(
    private readonly db: Database,
    private readonly outbound: Outbound,
    private readonly agentSecrets: AgentSecretsService,
    private readonly slots: CallSlots,
    private readonly paces: CredentialPaces,
  ) {}

  /** Serves as a RemoteAction's `prepare`. The credential must cover the URL. */
  async prepare(
    input: HttpInput,
    context: ActionContext,
    credential: UsableCredential | undefined,
  ): Promise<PreparedCall> {
    const signed = await this.build(input, context, credential).catch((error: unknown) => {
      throw error instanceof OutboundError ? requestFailure(error, false) : asStepFailure(error);
    });
    await takeRoom(this.slots, this.paces, context.run, credential);
    const meta: JsonObject = credential ? { credential: credential.record.name } : {};
    let response: OpenResponse | undefined;
    return {
      meta,
      release: () => {
        response?.body.destroy();
        this.slots.giveBack(context.run.organizationId);
      },
      send: async (signal) => {
        try {
          return await exchangeSigned(this.outbound, signed, signal, (opened) => {
            meta.status = (response = opened).status;
            return this.read(opened, input, context, signed);
          });
        } catch (error) {
          if (error instanceof Refusal) throw notStored(error, input);
          if (!(error instanceof OutboundError)) throw error;
          error.message = signed.redactor.text(error.message);
          throw requestFailure(error, isWrite(input));
        }
      },
    };
  }

  /** Serves as an action's `foresee`, for a request without templates. */
  foresee(input: HttpInput, credential: UsableCredential | undefined): void {
    credential?.requireSigner();
    try {
      this.outbound.check(buildRequest(input, credential).url);
    } catch (error) {
      throw error instanceof OutboundError ? requestFailure(error, false) : error;
    }
  }

  private async build(
    input: HttpInput,
    context: ActionContext,
    credential: UsableCredential | undefined,
  ): Promise<SignedRequest> {
    const { run, secrets } = context;
    const request: OutboundRequest & { timeoutMs: number } = merged(buildRequest(input, credential, Boolean(secrets)), {
      timeoutMs: input.timeoutMs ?? context.timeoutMs ?? defaultTimeoutMs(input),
      finalStatuses: input.okStatuses,
    });
    const address = request.url;
    this.outbound.check(address);
    if (input.file ?? input.multipart) await addFileBody(this.db, run, input, request);
    if (isWrite(input)) request.headers['idempotency-key'] ??= context.idempotencyKey();
    if (!request.headers.traceparent) Object.assign(request.headers, context.trace);
    const redactor = secrets ? await this.useSecrets(run.organizationId, secrets, request) : NOTHING_TO_REDACT;
    return credential
      ? signRequest(credential, request, redactor, input.responseType === 'file')
      : { request, address, redactor };
  }

  private async read(
    response: OpenResponse,
    input: HttpInput,
    { run, reader }: ActionContext,
    signed: SignedRequest,
  ): Promise<HttpResponse> {
    const { url, method } = response;
    const { redactor } = signed;
    const address = url === signed.request.url ? signed.address : url;
    const head = readHead(response, address, redactor);
    if (input.responseType !== 'file' || !isAccepted(head, input))
      return readResponse(
        { url, method, body: await readBody(response, LIMITS.valueBytes) },
        head,
        input,
        redactor,
        reader,
      );
    const file = answerAsFile(response, head, { input, address, redactor });
    return { ...head, body: await storeRunFile(this.db, run, file) };
  }

  /** Secrets that this request does not name are redacted too, as its answer may echo an earlier one. */
  private async useSecrets(
    organizationId: string,
    names: readonly string[],
    request: OutboundRequest,
  ): Promise<Redactor> {
    const { origin } = request.url;
    const values = new Map<string, string>();
    for (const name of names) {
      const value = await this.agentSecrets.valueFor(organizationId, name, request.url);
      if (value !== undefined) values.set(name, value);
    }
    if (fillSecrets(request, values)) {
      request.refuseRedirect = (target) => (target.origin === origin ? undefined : `it leaves ${origin}`);
    }
    return new Redactor([...values.values()]);
  }
}
