import { Injectable } from '@nestjs/common';
import { AuditService } from '../../audit/audit.service.js';
import { type Actor, requireRole } from '../../auth/actor.js';
import { rateLimited } from '../../auth/budgets/budgets.service.js';
import type { Json, JsonObject } from '../../common/json.js';
import { nearest } from '../../common/nearest.js';
import { Refusal } from '../../common/refusal.js';
import { ActionError, NoRoom } from '../../connectors/action-error.js';
import { ActionRegistry } from '../../connectors/action-registry.js';
import type { ActionContext, LocalRead, RemoteAction } from '../../connectors/live-action.js';
import { Mask } from '../../engine/record/mask.js';
import { abridgeSchema } from '../../engine/reference/abridge-schema.js';
import { checkValue, describeIssues } from '../../engine/schema/check-value.js';
import { schemaToCheck } from '../../engine/schema/excerpt-schema.js';
import { findSecrets } from '../../engine/secrets/find-secrets.js';
import { Database } from '../../infra/database/database.js';
import { newId } from '../../infra/ids.js';
import type { Probe, ProbeRequest } from './probe-schemas.js';
import { failureView, successView } from './probe-view.js';

const TIME_LIMIT_MS = 30_000;
const AUDITED_URL_CHARS = 300;
const SCHEMA_BYTES = 6000;

type Read = RemoteAction | LocalRead;

/** One real read outside any run, with the rights that a live run has outside any project. */
@Injectable()
export class ProbesService {
  constructor(
    private readonly db: Database,
    private readonly actions: ActionRegistry,
    private readonly audit: AuditService,
  ) {}

  async probe(actor: Actor, request: ProbeRequest): Promise<Probe> {
    requireRole(actor, 'developer');
    const { type, credential } = request;
    const input = (request.input ?? {}) as JsonObject;
    const action = await this.requireRead(actor, type);
    requireSound(action, input, credential);
    await this.db.transaction((tx) =>
      this.audit.record(tx, actor, 'action.probed', type, { credential, url: auditedUrl(input) }),
    );
    try {
      return successView(input, await this.read(action, input, contextOf(actor, credential)));
    } catch (error) {
      if (error instanceof NoRoom) throw rateLimited('There is no room for this call yet.', error.retryAfterMs);
      if (error instanceof ActionError) return failureView(input, error);
      throw error;
    }
  }

  private async requireRead({ organizationId }: Actor, type: string): Promise<Read> {
    const actions = await this.actions.of(organizationId);
    const definition = actions.catalog.action(type);
    if (!definition) {
      const suggestion = nearest(
        type,
        actions.catalog.actions().map((action) => action.type),
      );
      throw new Refusal('absent', 'ACTION_NOT_FOUND', 'No action has this type.', {
        hint: `${suggestion ? `Did you mean ${suggestion}? ` : ''}search_catalog finds actions.`,
      });
    }
    const action = actions.live(type);
    if (definition.effect !== 'read' || !action || 'write' in action) {
      const does = definition.effect === 'pause' ? 'pauses a run' : 'may write';
      throw new Refusal('forbidden', 'PROBE_NOT_A_READ', `${type} ${does}, and a probe only reads.`, {
        hint: 'search_catalog gives the shape of its output. Mock it in a test.',
      });
    }
    if (action.approval === 'always') {
      throw new Refusal('forbidden', 'PROBE_NEEDS_APPROVAL', `Each call of ${type} waits for a person.`, {
        hint: 'Call it from a deployed automation.',
      });
    }
    return action;
  }

  private async read(action: Read, input: JsonObject, context: ActionContext): Promise<Json> {
    if ('read' in action) return action.read(this.db, input, context);
    const prepared = await action.prepare(input, context);
    const signal = AbortSignal.timeout(TIME_LIMIT_MS);
    try {
      return await prepared.send(signal);
    } catch (error) {
      if (!signal.aborted) throw error;
      throw new ActionError(
        'CONNECTOR_UNREACHABLE',
        `No answer came within a probe's ${TIME_LIMIT_MS / 1000} seconds.`,
      );
    } finally {
      prepared.release?.();
    }
  }
}

function requireSound({ definition }: Read, input: JsonObject, credential: string | undefined): void {
  const { type, inputSchema, takesCredential } = definition;
  const places = findSecrets({ input, credential: credential ?? null }, 5).map(({ pointer, kind }) => ({
    pointer,
    kind,
  }));
  if (places[0]) {
    throw new Refusal('invalid', 'SECRET_ARGUMENT_REFUSED', `${places[0].pointer} looks like ${places[0].kind}.`, {
      hint: 'A person stores it as a credential; name that in `credential`.',
      data: { places },
    });
  }
  const issues = checkValue(schemaToCheck(input, inputSchema, definition.isImported), input);
  if (issues.length > 0) {
    throw new Refusal('invalid', 'PROBE_INPUT_INVALID', `The input does not fit ${type}: ${describeIssues(issues)}.`, {
      hint: 'data.inputSchema is what it takes.',
      data: { issues, inputSchema: abridgeSchema(inputSchema, SCHEMA_BYTES) },
    });
  }
  if (credential !== undefined && !takesCredential) {
    throw new Refusal('invalid', 'PROBE_INPUT_INVALID', `${type} takes no credential.`, { hint: 'Leave it out.' });
  }
}

/** Where the read went, without its query. */
function auditedUrl({ url }: JsonObject): string | undefined {
  if (typeof url !== 'string') return undefined;
  return new Mask()
    .text(url.replace(/[?#].*/s, ''))
    .slice(0, AUDITED_URL_CHARS)
    .toWellFormed();
}

/** No automation has the empty name, so what runs keep for themselves stays out of reach. */
function contextOf({ organizationId, personId, apiKeyId }: Actor, credential: string | undefined): ActionContext {
  return {
    run: {
      organizationId,
      // A file that it fetches is then held like the person's uploads, and their next probe can read it.
      runId: personId,
      automation: '',
      admittedAs: '',
      projectId: null,
      startedBy: personId,
      apiKeyId,
      trigger: null,
      ancestors: [],
    },
    credential,
    idempotencyKey: () => newId('run'),
  };
}
