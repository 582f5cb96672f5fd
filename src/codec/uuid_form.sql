-- IDs as version 7 UUIDs.

CREATE OR REPLACE FUNCTION snowid_to_uuid(
    id bigint, layout snowid_layout DEFAULT snowid_internal.omitted_layout()) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_to_uuid(bigint, snowid_layout) IS 'an ID as a version 7 UUID';

CREATE OR REPLACE FUNCTION snowid_from_uuid(encoded uuid, layout snowid_layout DEFAULT 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_from_uuid(uuid, snowid_layout) IS
    'the ID that a UUID from snowid_to_uuid holds';
