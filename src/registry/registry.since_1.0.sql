-- The registry's schema, table and type.

CREATE SCHEMA snowid_registry;
COMMENT ON SCHEMA snowid_registry IS 'leases of worker IDs, for other servers and applications';
CALL snowid_internal.initial_privileges('snowid_registry'::regnamespace);

-- A free ID keeps its row, for ids_until.  A reserved one never expires.
CREATE TABLE snowid_internal.leases (
    worker_id integer PRIMARY KEY CHECK (worker_id OPERATOR(pg_catalog.>=) 0),
    holder text,
    address inet,
    token_hash bytea UNIQUE, -- hashed, so that no dump has a token
    ids_from timestamptz NOT NULL,
    ids_until timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
COMMENT ON TABLE snowid_internal.leases IS 'every worker ID that this registry has handed out';

-- Until it has rows; see base/private_rows.sql.
CALL snowid_internal.initial_privileges('snowid_internal.leases'::regclass, for_public => 'SELECT');

CREATE TYPE snowid_registry.lease AS (
    worker_id integer, token uuid, ids_from timestamptz, ids_until timestamptz,
    expires_at timestamptz);
COMMENT ON TYPE snowid_registry.lease IS
    'the right to use a worker ID for IDs with times in [ids_from, ids_until)';
