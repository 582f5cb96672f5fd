-- Taking an ID apart, and putting one together.

CREATE OR REPLACE FUNCTION snowid_decode(
    id bigint, layout snowid_layout DEFAULT snowid_internal.omitted_layout(),
    OUT created_at timestamptz, OUT datacenter_id integer, OUT worker_id integer,
    OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_decode(bigint, snowid_layout) IS 'the fields of an ID';

CREATE OR REPLACE FUNCTION snowid_time(
    id bigint, layout snowid_layout DEFAULT snowid_internal.omitted_layout())
    RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_time(bigint, snowid_layout) IS 'the time of an ID';

CREATE OR REPLACE FUNCTION snowid_worker(
    id bigint, layout snowid_layout DEFAULT snowid_internal.omitted_layout())
    RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_worker(bigint, snowid_layout) IS 'the worker field of an ID';

-- What a query calls if it leaves the layout out; see checks/undated.c.
CREATE FUNCTION snowid_internal.decode_or_null(
    id bigint, layout snowid_layout,
    OUT created_at timestamptz, OUT datacenter_id integer, OUT worker_id integer, OUT sequence integer)
    AS 'MODULE_PATHNAME', 'snowid_decode_or_null' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_internal.decode_or_null IS 'snowid_decode, with NULL as the time of a key that has none';

CREATE FUNCTION snowid_internal.time_or_null(id bigint, layout snowid_layout) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowid_time_or_null' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_internal.time_or_null IS 'snowid_time, or NULL for a key that has no time';

CREATE FUNCTION snowid_internal.time_or_infinity(id bigint, layout snowid_layout) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowid_time_or_infinity' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_internal.time_or_infinity IS 'snowid_time, or -infinity for a key that has no time';

-- With snowid_time and snowid_worker, what the planner turns (snowid_decode(id)).* into.
CREATE OR REPLACE FUNCTION snowid_internal.datacenter_of(id bigint, layout snowid_layout)
    RETURNS integer
    AS 'MODULE_PATHNAME', 'snowid_datacenter_of' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.datacenter_of IS 'the datacenter field of an ID';

CREATE OR REPLACE FUNCTION snowid_internal.sequence_of(id bigint, layout snowid_layout)
    RETURNS integer
    AS 'MODULE_PATHNAME', 'snowid_sequence_of' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.sequence_of IS 'the sequence field of an ID';

CREATE OR REPLACE FUNCTION snowid_make(
    created_at timestamptz, worker_id integer, sequence integer,
    datacenter_id integer DEFAULT NULL, layout snowid_layout DEFAULT snowid_internal.omitted_layout())
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_make(timestamptz, integer, integer, integer, snowid_layout) IS
    'the ID with these fields; records nothing';
