-- Setting the mark from SQL.  mark.c limits how far the database's owner can move it.

CREATE OR REPLACE FUNCTION snowid_internal.raise_mark_past(key bigint, layout snowid_layout)
    RETURNS void
    AS 'MODULE_PATHNAME', 'snowid_raise_mark_past' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowid_internal.raise_mark_past IS
    'moves the generator past a key; for the database''s owner';
