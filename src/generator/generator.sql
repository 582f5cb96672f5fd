-- Generating IDs.

CREATE OR REPLACE FUNCTION snowid_next() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL SAFE
    SUPPORT snowid_internal.next_support;
COMMENT ON FUNCTION snowid_next() IS 'a new ID';

CREATE OR REPLACE FUNCTION snowid_next(layout snowid_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_next_in_layout' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.next_support;
COMMENT ON FUNCTION snowid_next(snowid_layout) IS 'a new ID in the given layout';

CREATE OR REPLACE FUNCTION snowid_next_batch(count integer, layout snowid_layout DEFAULT 'default')
    RETURNS bigint[]
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_next_batch(integer, snowid_layout) IS 'new IDs, in ascending order';
