-- What snowid_at has handed out; see ledger.c.

-- No unique key: rows restored or replicated twice are harmless, and must not conflict.
CREATE TABLE snowid_internal.backfill (
    first_id bigint NOT NULL,
    taken bigint NOT NULL
) USING heap;
CREATE INDEX backfill_index ON snowid_internal.backfill (first_id, taken);
ALTER TABLE snowid_internal.backfill REPLICA IDENTITY FULL;
COMMENT ON TABLE snowid_internal.backfill IS 'the IDs that snowid_at has used';
SELECT pg_catalog.pg_extension_config_dump('snowid_internal.backfill', '');

-- Until it has rows; see base/private_rows.sql.
CALL snowid_internal.initial_privileges('snowid_internal.backfill'::regclass, for_public => 'SELECT');
