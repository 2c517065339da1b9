import { SqlMigration } from '../sql-migration.js';

export class Knowledge1800000000130 extends SqlMigration {
  protected readonly sql = `
    CREATE TABLE stored_files (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      project_id id REFERENCES projects,
      name text NOT NULL,
      media_type text NOT NULL,
      size_bytes integer NOT NULL,
      sha256 text NOT NULL,
      -- Set while a file is being stored, and once nothing holds it. Only a file without it can be read.
      discard_at timestamptz
    );
    CREATE INDEX ON stored_files (discard_at) WHERE discard_at IS NOT NULL;

    CREATE TABLE stored_file_parts (
      file_id id NOT NULL REFERENCES stored_files ON DELETE CASCADE,
      index integer NOT NULL,
      bytes bytea NOT NULL,
      PRIMARY KEY (file_id, index)
    );
    ALTER TABLE stored_file_parts ALTER bytes SET STORAGE EXTERNAL;

    CREATE TABLE knowledge_folders (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      project_id id REFERENCES projects,
      name text NOT NULL,
      path text NOT NULL,
      path_key text COLLATE "C" NOT NULL,
      -- Outermost first, and the folder itself last.
      lineage text[] NOT NULL,
      parent_id id REFERENCES knowledge_folders,
      created_at timestamptz NOT NULL DEFAULT now(),
      UNIQUE NULLS NOT DISTINCT (organization_id, path_key, project_id)
    );
    CREATE INDEX ON knowledge_folders (parent_id);

    CREATE TABLE knowledge_documents (
      id id PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      project_id id REFERENCES projects,
      folder_id id REFERENCES knowledge_folders,
      name text NOT NULL,
      title text,
      url text,
      -- A hash of the folder and the name, or of the URL.
      place_key text NOT NULL,
      external_key text,
      file_id id UNIQUE REFERENCES stored_files,
      status text NOT NULL DEFAULT 'queued',
      error_code text,
      error text,
      chunk_count integer NOT NULL DEFAULT 0,
      indexed_chunks integer NOT NULL DEFAULT 0,
      embedded_chunks integer NOT NULL DEFAULT 0,
      embedding_failures integer NOT NULL DEFAULT 0,
      turn integer NOT NULL DEFAULT 0,
      tries integer NOT NULL DEFAULT 0,
      lease_until timestamptz NOT NULL DEFAULT now(),
      created_by id REFERENCES people,
      created_at timestamptz NOT NULL DEFAULT now(),
      updated_at timestamptz NOT NULL DEFAULT now(),
      UNIQUE (organization_id, place_key),
      UNIQUE (organization_id, external_key)
    );
    CREATE INDEX ON knowledge_documents (organization_id, id);
    CREATE INDEX ON knowledge_documents (folder_id, id);
    CREATE INDEX ON knowledge_documents (lease_until) WHERE status IN ('queued', 'indexing');
    CREATE INDEX ON knowledge_documents (organization_id, embedding_failures, id)
      WHERE status = 'indexed' AND embedded_chunks < chunk_count;

    -- The chunks that share a project, a source and a language. A search reads the statistics of its own shelves.
    CREATE TABLE knowledge_shelves (
      id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      project_id id REFERENCES projects,
      source text NOT NULL,
      language text NOT NULL,
      chunks integer NOT NULL DEFAULT 0,
      words bigint NOT NULL DEFAULT 0,
      UNIQUE NULLS NOT DISTINCT (organization_id, project_id, source, language)
    );

    CREATE TABLE knowledge_terms (
      term text COLLATE "C" NOT NULL,
      shelf integer NOT NULL,
      chunks integer NOT NULL,
      PRIMARY KEY (term, shelf)
    ) WITH (fillfactor = 80);

    CREATE TABLE knowledge_chunks (
      id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      file_id id NOT NULL REFERENCES stored_files,
      index integer NOT NULL,
      shelf integer NOT NULL,
      words integer NOT NULL,
      terms tsvector NOT NULL,
      text text NOT NULL,
      UNIQUE (file_id, index)
    ) WITH (toast_tuple_target = 8160);
    -- Analysing these columns is slow, and searches are planned from knowledge_terms.
    ALTER TABLE knowledge_chunks ALTER terms SET STATISTICS 0, ALTER text SET STATISTICS 0;
    -- Every search reads the whole pending list, and one write merges it, so it is kept short.
    CREATE INDEX ON knowledge_chunks USING gin (terms) WITH (gin_pending_list_limit = 256);

    -- A function, to pin the plan: for a LIMIT the planner would read the whole table in the hope of early matches.
    CREATE FUNCTION knowledge_matches(query tsquery, shelves integer[], seen bigint[], most integer)
    RETURNS TABLE (id bigint, words integer, terms tsvector) LANGUAGE sql STABLE
    SET enable_seqscan = off SET max_parallel_workers_per_gather = 0 AS $$
      SELECT c.id, c.words, c.terms FROM knowledge_chunks c
      WHERE c.terms @@ query AND c.shelf = ANY (shelves) AND c.id <> ALL (seen)
        AND (SELECT d.status FROM knowledge_documents d WHERE d.file_id = c.file_id) = 'indexed'
      LIMIT most
    $$;

    -- One for each embedding model that an organization has set. Its vectors are in knowledge_vectors_<id>.
    CREATE TABLE knowledge_spaces (
      id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      organization_id id NOT NULL REFERENCES organizations,
      config jsonb NOT NULL,
      retired_at timestamptz,
      turn integer NOT NULL DEFAULT 0,
      lease_until timestamptz NOT NULL DEFAULT now(),
      failures integer NOT NULL DEFAULT 0,
      error text,
      minute_ends_at timestamptz NOT NULL DEFAULT now(),
      minute_requests integer NOT NULL DEFAULT 0,
      minute_tokens integer NOT NULL DEFAULT 0
    );
    CREATE UNIQUE INDEX ON knowledge_spaces (organization_id) WHERE retired_at IS NULL;`;
}
