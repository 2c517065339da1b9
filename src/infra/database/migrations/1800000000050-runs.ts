import { SqlMigration } from '../sql-migration.js';

export class Runs1800000000050 extends SqlMigration {
  protected readonly sql = `
    -- No foreign keys: a run outlives its automation, and each one would cost every start a lookup.
    CREATE TABLE runs (
      id id PRIMARY KEY,
      organization_id id NOT NULL,
      automation_id id NOT NULL,
      name text COLLATE "C" NOT NULL,
      version integer NOT NULL,
      document_id id NOT NULL,
      project_id id,
      mode text NOT NULL,
      started_by id,
      api_key_id id,
      started_via text NOT NULL,
      trigger_kind text,
      parent_id id,
      ancestors json,
      replay_of id,
      private_to id,
      input json NOT NULL,
      started_at timestamptz NOT NULL DEFAULT now(),

      status text NOT NULL DEFAULT 'queued',
      -- Raised by each claim and checked by each write, which fences off a worker that lost the run.
      epoch integer NOT NULL DEFAULT 0,
      -- Queued: since when. Held by a worker: the end of its lease. Waiting: when to go on, if at a time.
      due_at timestamptz DEFAULT now(),
      -- Something that it may wait for happened since it was claimed.
      woken boolean NOT NULL DEFAULT false,
      recoveries integer NOT NULL DEFAULT 0,
      waiting_for text,
      slot text,
      holds_slot boolean NOT NULL DEFAULT false,

      output json,
      error json,
      finished_at timestamptz
    );
    CREATE INDEX ON runs (organization_id, id);
    CREATE INDEX ON runs (organization_id, name, id);
    CREATE INDEX ON runs (organization_id, status, name, id);
    CREATE INDEX ON runs (organization_id, status, id) WHERE status <> 'success';
    CREATE INDEX ON runs (organization_id, id) WHERE mode = 'mock';
    CREATE INDEX ON runs (organization_id, id) WHERE project_id IS NULL;
    CREATE INDEX ON runs (project_id, id) WHERE project_id IS NOT NULL;
    CREATE INDEX ON runs (parent_id) WHERE parent_id IS NOT NULL;
    CREATE INDEX ON runs (due_at) WHERE due_at IS NOT NULL AND status <> 'queued';
    CREATE INDEX ON runs (slot, holds_slot, id) WHERE slot IS NOT NULL;
    CREATE INDEX ON runs (finished_at) WHERE finished_at IS NOT NULL;

    -- The runs that had ended by run_tally_mark, counted by the day of their start in days since the epoch.
    CREATE TABLE run_tallies (
      organization_id id NOT NULL,
      mode text NOT NULL,
      day integer NOT NULL,
      name text COLLATE "C" NOT NULL,
      automation_id id NOT NULL,
      project_id id,
      private_to id,
      status text NOT NULL,
      runs bigint NOT NULL,
      duration interval NOT NULL,
      UNIQUE NULLS NOT DISTINCT (organization_id, mode, day, name, automation_id, project_id, private_to, status)
    );
    CREATE INDEX ON run_tallies (runs) WHERE runs = 0;
    CREATE TABLE run_tally_mark (
      only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
      finished_until timestamptz NOT NULL
    );
    INSERT INTO run_tally_mark (finished_until) VALUES ('-infinity');

    -- One row a commit: lines of a key, a tab and JSON. A later line replaces an earlier one with its key.
    CREATE TABLE run_journal (
      run_id id NOT NULL,
      epoch integer NOT NULL,
      sequence integer NOT NULL,
      entries text NOT NULL,
      PRIMARY KEY (run_id, epoch, sequence)
    );
    DO $$ BEGIN
      ALTER TABLE run_journal ALTER entries SET COMPRESSION lz4;
      ALTER TABLE runs ALTER input SET COMPRESSION lz4, ALTER output SET COMPRESSION lz4;
    EXCEPTION WHEN feature_not_supported THEN NULL;
    END $$;

    CREATE TABLE run_keys (
      organization_id id NOT NULL,
      key text COLLATE "C" NOT NULL,
      request_hash text NOT NULL,
      run_id id NOT NULL,
      expires_at timestamptz NOT NULL,
      PRIMARY KEY (organization_id, key)
    );
    CREATE INDEX ON run_keys (expires_at);

    -- What a run asks of a person: an approval, an answer, or what became of a write.
    CREATE TABLE run_requests (
      id id PRIMARY KEY,
      organization_id id NOT NULL,
      run_id id NOT NULL REFERENCES runs ON DELETE CASCADE,
      -- The run and its ancestors, which all wait on it.
      held_runs text[] NOT NULL,
      kind text NOT NULL,
      node_id text NOT NULL,
      subject json NOT NULL,
      status text NOT NULL DEFAULT 'pending',
      response json,
      decided_by id REFERENCES people,
      created_at timestamptz NOT NULL DEFAULT now(),
      expires_at timestamptz,
      closed_at timestamptz
    );
    CREATE INDEX ON run_requests (run_id);
    CREATE INDEX ON run_requests (organization_id, id) WHERE status = 'pending';
    CREATE INDEX ON run_requests USING gin (held_runs) WITH (fastupdate = off) WHERE status = 'pending';

    CREATE TABLE approval_grants (
      automation_id id NOT NULL REFERENCES automations ON DELETE CASCADE,
      type text NOT NULL,
      granted_by id REFERENCES people,
      granted_at timestamptz NOT NULL DEFAULT now(),
      PRIMARY KEY (automation_id, type)
    );

    CREATE TABLE automation_positions (
      automation_id id NOT NULL REFERENCES automations ON DELETE CASCADE,
      -- Empty for the organization's scope.
      project_id id NOT NULL,
      key text NOT NULL,
      value json NOT NULL,
      revision bigint NOT NULL,
      PRIMARY KEY (automation_id, project_id, key)
    );`;
}
