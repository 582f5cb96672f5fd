-- Checking queries; see statement.c.

CREATE OR REPLACE FUNCTION snowid_internal.is_steady_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowid_is_steady_support' LANGUAGE c STRICT;
COMMENT ON FUNCTION snowid_internal.is_steady_support IS 'planner support for a condition that nearly all rows pass';

CREATE OR REPLACE FUNCTION snowid_internal.require_time(id bigint, first_dated bigint, layout text, column_name text, joined integer)
    RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowid_require_time' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10
    SUPPORT snowid_internal.is_steady_support;
COMMENT ON FUNCTION snowid_internal.require_time IS 'true, or an error for a key that has no time';
