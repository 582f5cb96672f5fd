-- Planning queries on a key's time; see hook.c.

-- This is what rewritten queries call.  Citus sends those to its workers as SQL.

CREATE OR REPLACE FUNCTION snowid_internal.date_instant(date) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowid_date_instant' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.date_instant IS 'a date as it compares with timestamptz';

CREATE OR REPLACE FUNCTION snowid_internal.timestamp_instant(timestamp) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowid_timestamp_instant' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.timestamp_instant IS 'a timestamp as it compares with timestamptz';

CREATE OR REPLACE FUNCTION snowid_internal.calendar_first_id(
    value anyelement, inclusive boolean, layout snowid_layout, zone text, unit text, steps text)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_calendar_first_id' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.calendar_first_id IS
    'a lower bound on IDs whose date, or the like, is after a value';

CREATE OR REPLACE FUNCTION snowid_internal.calendar_last_id(
    value anyelement, inclusive boolean, layout snowid_layout, zone text, unit text, steps text)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_calendar_last_id' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.calendar_last_id IS
    'an upper bound on IDs whose date, or the like, is before a value';

CREATE OR REPLACE FUNCTION snowid_internal.is_steady(id bigint, layout snowid_layout, zone text)
    RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowid_is_steady' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.is_steady_support;
COMMENT ON FUNCTION snowid_internal.is_steady IS 'whether an ID is far from any clock change in a zone';
