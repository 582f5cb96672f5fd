-- What snowid_at has handed out; see backfill_ledger.c.

-- No unique key: rows restored or replicated twice are harmless, and must not conflict.
CREATE TABLE snowid_internal.backfill (
    first_id bigint NOT NULL,
    taken bigint NOT NULL
) USING heap;
CREATE INDEX backfill_index ON snowid_internal.backfill (first_id, taken);
ALTER TABLE snowid_internal.backfill REPLICA IDENTITY FULL;
COMMENT ON TABLE snowid_internal.backfill IS 'the IDs that snowid_at has used';
SELECT pg_catalog.pg_extension_config_dump('snowid_internal.backfill', '');

-- pg_dump reads it as whichever role dumps.
CALL snowid_internal.initial_privileges('snowid_internal.backfill'::regclass, for_public => 'SELECT');
