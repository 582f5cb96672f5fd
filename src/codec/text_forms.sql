-- IDs in base32 and base62.

CREATE OR REPLACE FUNCTION snowid_to_base32(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_to_base32(bigint) IS 'an ID as 13 characters of Crockford base32';

CREATE OR REPLACE FUNCTION snowid_from_base32(encoded text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_from_base32(text) IS 'the ID that Crockford base32 text holds';

CREATE OR REPLACE FUNCTION snowid_to_base62(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_to_base62(bigint) IS 'an ID as 11 characters of base62';

CREATE OR REPLACE FUNCTION snowid_from_base62(encoded text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_from_base62(text) IS 'the ID that base62 text holds';
