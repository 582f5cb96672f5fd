-- The clock as snowid believes it; see core/belief.h.

CREATE OR REPLACE FUNCTION snowid_internal.believed_time() RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowid_believed_time' LANGUAGE c VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.believed_time IS
    'clock_timestamp(), less any forward step that is still in doubt';
