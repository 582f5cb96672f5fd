-- The type snowid_layout.

CREATE TYPE snowid_layout;

CREATE FUNCTION snowid_internal.layout_in(cstring) RETURNS snowid_layout
    AS 'MODULE_PATHNAME', 'snowid_layout_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowid_internal.layout_out(snowid_layout) RETURNS cstring
    AS 'MODULE_PATHNAME', 'snowid_layout_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowid_internal.layout_recv(internal) RETURNS snowid_layout
    AS 'MODULE_PATHNAME', 'snowid_layout_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowid_internal.layout_send(snowid_layout) RETURNS bytea
    AS 'MODULE_PATHNAME', 'snowid_layout_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_in IS 'I/O';
COMMENT ON FUNCTION snowid_internal.layout_out IS 'I/O';
COMMENT ON FUNCTION snowid_internal.layout_recv IS 'I/O';
COMMENT ON FUNCTION snowid_internal.layout_send IS 'I/O';

CREATE TYPE snowid_layout (
    INPUT = snowid_internal.layout_in,
    OUTPUT = snowid_internal.layout_out,
    RECEIVE = snowid_internal.layout_recv,
    SEND = snowid_internal.layout_send,
    INTERNALLENGTH = 32,
    ALIGNMENT = double
);
COMMENT ON TYPE snowid_layout IS 'what the bits of an ID mean: a preset''s name or a definition';
