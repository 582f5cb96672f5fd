-- IDs as tokens that are safe to show.

CREATE OR REPLACE FUNCTION snowid_to_public(id bigint, key uuid, prefix text DEFAULT '') RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_to_public(bigint, uuid, text) IS
    'an ID encrypted with a key, as a token that is safe to show';

CREATE OR REPLACE FUNCTION snowid_from_public(token text, key uuid, prefix text DEFAULT '') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_from_public(text, uuid, text) IS
    'the ID in a token, or NULL unless this key and prefix made it';
