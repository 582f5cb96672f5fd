-- IDs as tokens that are safe to show.

CREATE OR REPLACE FUNCTION snowid_to_public(id bigint, key uuid, prefix text DEFAULT '') RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.reader_support;
COMMENT ON FUNCTION snowid_to_public(bigint, uuid, text) IS
    'an ID encrypted with a key, as a token that is safe to show';

CREATE OR REPLACE FUNCTION snowid_from_public(token text, key uuid, prefix text DEFAULT '') RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_from_public(text, uuid, text) IS
    'the ID in a token, or NULL unless this key and prefix made it';

-- What the planner turns a comparison of tokens into.  Under row-level security, an index
-- takes only leakproof calls, so no argument makes these fail.
CREATE FUNCTION snowid_internal.token_id(token text, key uuid, prefix text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_token_id' LANGUAGE c IMMUTABLE LEAKPROOF STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.token_id IS 'the ID whose token is exactly this text, or NULL';

CREATE FUNCTION snowid_internal.token_ids(tokens text[], key uuid, prefix text) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'snowid_token_ids' LANGUAGE c IMMUTABLE LEAKPROOF STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION snowid_internal.token_ids IS 'the IDs whose tokens are in an array';
