-- New IDs for past times.

CREATE OR REPLACE FUNCTION snowid_at(
    ts timestamptz, layout snowid_layout DEFAULT snowid_internal.omitted_layout())
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 100
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_at(timestamptz, snowid_layout) IS 'a new ID for a past time';

CALL snowid_internal.keep_rows_private('snowid_internal.backfill');
