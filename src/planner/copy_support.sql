-- Keeping COPY's multi-row insert on; see copy_support.c.

CREATE OR REPLACE FUNCTION snowid_internal.next_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowid_next_support' LANGUAGE c STRICT;
COMMENT ON FUNCTION snowid_internal.next_support IS 'planner support for snowid_next';

CREATE OR REPLACE FUNCTION snowid_internal.next_for_copy(snowid_layout, internal) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_next_in_layout' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION snowid_internal.next_for_copy IS 'snowid_next as COPY runs it; not callable';
