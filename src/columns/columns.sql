-- What the catalogs say about a column of IDs; see facts.c.

CREATE FUNCTION snowid_internal.column_layout(rel regclass, col name, or_source boolean DEFAULT false)
    RETURNS snowid_layout
    AS 'MODULE_PATHNAME', 'snowid_column_layout' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.column_layout IS
    'the layout in a column''s default, or else in that of its parent or of the key that it refers to';
