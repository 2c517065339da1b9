import { setImmediate } from 'node:timers/promises';
import type { Catalog } from '../catalog/action.js';
import type { SandboxShare } from '../sandbox/sandbox.js';
import type { Json } from '../values/json.js';
import type { RunHost, StopReason } from './host.js';
import type { Program } from './program.js';
import { RunState } from './run-state.js';
import { SandboxClient } from './sandbox-client.js';

/** What a run has used of its limits. */
export interface Usage {
  executions: number;
  outsideCalls: number;
}

export interface ExecuteOptions {
  program: Program;
  input: Json;
  host: RunHost;
  sandbox: SandboxShare;
  catalog: Catalog;
  /** Given to a child that runs inline, so that it counts against its parent's limits. */
  usage?: Usage;
}

/** Unwinds a step that cannot go on for now. No error policy absorbs it. */
export class Interruption {
  constructor(readonly reason: StopReason | 'waiting') {}
}

const BREATH_AFTER_MS = 10;

/** What the steps of one execution share. */
export class RunContext {
  readonly state: RunState;
  readonly host: RunHost;
  readonly catalog: Catalog;
  readonly client: SandboxClient;
  readonly usage: Usage;
  private lastBreath = performance.now();

  constructor({ program, input, host, sandbox, catalog, usage }: ExecuteOptions) {
    this.state = new RunState({ program, input, journal: host.journal });
    this.host = host;
    this.catalog = catalog;
    this.client = new SandboxClient(sandbox, host.fixedNow, () => this.checkStop());
    this.usage = usage ?? { executions: 0, outsideCalls: 0 };
  }

  /** Journals an entry. Later nodes see its stored form, exactly as they would after a resume. */
  write<Entry>(key: string, entry: Entry): Entry {
    const text = JSON.stringify(entry);
    this.host.journal.add(key, text);
    return this.state.remember(key, JSON.parse(text) as Entry);
  }

  checkStop(): void {
    const reason = this.host.stopRequested();
    if (reason) throw new Interruption(reason);
  }

  /** Calls that answer at once would otherwise keep the event loop from all other work. */
  async breathe(): Promise<void> {
    if (performance.now() - this.lastBreath < BREATH_AFTER_MS) return;
    await setImmediate();
    this.lastBreath = performance.now();
  }
}
