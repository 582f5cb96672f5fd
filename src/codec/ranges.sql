-- Turning times into bounds on IDs.

CREATE OR REPLACE FUNCTION snowid_min(
    ts timestamptz, layout snowid_layout DEFAULT snowid_internal.omitted_layout())
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_min(timestamptz, snowid_layout) IS 'the least ID of a time''s tick';

CREATE OR REPLACE FUNCTION snowid_max(
    ts timestamptz, layout snowid_layout DEFAULT snowid_internal.omitted_layout())
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_max(timestamptz, snowid_layout) IS 'the greatest ID of a time''s tick';

CREATE OR REPLACE FUNCTION snowid_internal.range_first(from_ts timestamptz, layout snowid_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_range_first' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.range_first IS 'the lower bound of snowid_between';

CREATE OR REPLACE FUNCTION snowid_internal.range_last(
    from_ts timestamptz, to_ts timestamptz, layout snowid_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_range_last' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.range_last IS 'the upper bound of snowid_between';

-- Not STRICT, or the planner could not inline it.
CREATE OR REPLACE FUNCTION snowid_between(
    id bigint, from_ts timestamptz, to_ts timestamptz,
    layout snowid_layout DEFAULT snowid_internal.omitted_layout())
    RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    SUPPORT snowid_internal.reader_support
    RETURN id OPERATOR(pg_catalog.>=) snowid_internal.range_first(from_ts, layout)
       AND id OPERATOR(pg_catalog.<=) snowid_internal.range_last(from_ts, to_ts, layout);
COMMENT ON FUNCTION snowid_between(bigint, timestamptz, timestamptz, snowid_layout) IS
    'whether an ID''s time is in [from_ts, to_ts); uses indexes and prunes partitions';

-- What the planner turns a comparison of snowid_time into.  No argument makes them fail.
CREATE OR REPLACE FUNCTION snowid_internal.first_id(ts timestamptz, inclusive boolean, layout snowid_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_first_id' LANGUAGE c IMMUTABLE LEAKPROOF STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.first_id IS 'the least ID whose time is after ts, if any';

CREATE OR REPLACE FUNCTION snowid_internal.last_id(ts timestamptz, inclusive boolean, layout snowid_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_last_id' LANGUAGE c IMMUTABLE LEAKPROOF STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.last_id IS 'the greatest ID whose time is before ts, if any';

CREATE FUNCTION snowid_internal.first_dated_id(layout snowid_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_first_dated' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.first_dated_id IS 'the least key that has a time; see layout.h';
