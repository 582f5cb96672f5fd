-- Reading rows in ID order without missing one; see horizon.c.

CREATE OR REPLACE FUNCTION snowid_horizon(layout snowid_layout DEFAULT snowid_internal.omitted_layout())
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_horizon(snowid_layout) IS 'the ID below which no row is still to appear';
