import type { Json, JsonObject } from '../common/json.js';
import type { ActionDefinition } from '../engine/catalog/action.js';
import type { JsonReader } from '../engine/execution/host.js';
import type { TriggerKind } from '../engine/triggers/trigger-schema.js';
import type { Sql, Transaction } from '../infra/database/sql.js';
import type { TraceHeaders } from '../infra/telemetry/tracing.js';

export type { TriggerKind };

/** On whose behalf an action runs. It may read its own project and projects that have no teams. */
export interface RunScope {
  organizationId: string;
  runId: string;
  automation: string;
  /** The project agent whose run this is. */
  agentId?: string;
  /** The automation that must be installed in the run's project if that has teams. An agent needs none. */
  admittedAs: string;
  projectId: string | null;
  /** The person who started the run; null when a trigger did. A child has its parent's. */
  startedBy: string | null;
  /** The key that they started it with. */
  apiKeyId?: string | null;
  /** The kind of trigger that started the run or its first ancestor. */
  trigger: TriggerKind | null;
  /** The automations of the run's ancestors, outermost first. */
  ancestors: string[];
}

export interface ActionContext {
  run: RunScope;
  /** The node's `credential`. */
  credential?: string;
  /** The same for every try of one call, whichever worker makes it. */
  idempotencyKey(): string;
  /** The node's `timeoutMs`. The signal given to `send` enforces it; a `prepare` that can be slow does so itself. */
  timeoutMs?: number;
  /** The agent secrets that the input may name, when an agent makes the call. */
  secrets?: readonly string[];
  /** For a long answer. It is absent where the output is needed whole, as for an agent. */
  reader?: JsonReader;
  /** To be passed on with the call. */
  trace?: TraceHeaders;
}

export interface PreparedCall {
  /** Throws ActionError. The signal aborts at the node's time limit, or when the run is cancelled. */
  send(signal: AbortSignal): Promise<Json>;
  /** Frees what `prepare` took. Always called, whether or not the call was sent. */
  release?(): void;
  /** Shown in the step's record; read after `send` ends. */
  meta?: JsonObject;
}

/** Where a call goes, as far as settings decide that. An approval holds only while it stays the same. */
export interface Destination {
  /** What the person who decides is shown. */
  shown?: { credential?: string; baseUrl: string };
  hidden?: unknown;
}

interface ActionBase {
  definition: ActionDefinition;
  /**
   * `default` waits for a person unless a policy lifts that, and `always` whatever the policy says. Without either, a
   * write waits only where a policy asks for it.
   */
  approval?: 'default' | 'always';
  /**
   * Throws the ActionError that every call would meet, as far as settings and a node's `input` tell before a run. That may
   * hold templates and break its schema. It sends nothing, and looks no name up.
   */
  foresee?(input: JsonObject, organizationId: string, credential: string | undefined): Promise<void>;
  destination?(input: JsonObject, context: ActionContext): Destination | Promise<Destination>;
}

/**
 * Reaches another system. A write's intent is committed between `prepare` and `send`, so `prepare` does all that can
 * fail without an effect: credentials, address checks, budgets.
 */
export interface RemoteAction extends ActionBase {
  prepare(input: JsonObject, context: ActionContext): Promise<PreparedCall>;
}

/** Changes our own database. The change commits with the step's result, so it is never doubled or in doubt. */
export interface LocalWrite extends ActionBase {
  write(tx: Transaction, input: JsonObject, context: ActionContext): Promise<Json>;
}

export interface LocalRead extends ActionBase {
  read(sql: Sql, input: JsonObject, context: ActionContext): Promise<Json>;
}

export type LiveAction = RemoteAction | LocalWrite | LocalRead;
