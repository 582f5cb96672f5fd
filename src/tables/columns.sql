-- What the catalogs say about a column of IDs.

-- Reads the default's text and never runs it, since its author may not be the caller.
CREATE OR REPLACE FUNCTION snowid_internal.column_layout(rel regclass, col name) RETURNS snowid_layout
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
AS $$
DECLARE
    expression pg_node_tree;
    call text[];
BEGIN
    SELECT coalesce(adbin, typdefaultbin) INTO expression
    FROM pg_attribute
    JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attrelid = rel AND attname = col AND attgenerated = '';

    -- Quoted names, which may hold anything, are blanked first.  Without a relation,
    -- pg_get_expr takes no lock.
    call := regexp_match(regexp_replace(pg_get_expr(expression, 0), '("[^"]*")+', 'name', 'g'),
        $re$(?x) ^ \(* (?: \w+ \. )? snowid_next \(
                 (?: (?: layout\ =>\ )? \(* '([^']*)' (?: :: [\w.\ ]+ (?: \(\d+\) )? \)* )+ )?
                 \) (?: \) :: [\w.]+ )* $ $re$);

    -- The name alone could be that of someone else's function.
    IF call IS NULL OR NOT EXISTS (
        SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang
        WHERE proname = 'snowid_next' AND lanname = 'c'
          AND pronamespace = (SELECT extnamespace FROM pg_extension WHERE extname = 'snowid')
          AND strpos(expression::text, format(':funcid %s ', p.oid)) > 0)
    THEN
        RETURN NULL;
    END IF;
    RETURN coalesce(call[1], 'default');
END
$$;
COMMENT ON FUNCTION snowid_internal.column_layout IS
    'the constant layout that a column''s default passes to snowid_next, or NULL';
