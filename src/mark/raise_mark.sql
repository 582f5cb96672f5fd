-- Moving the generator past keys that arrived without a mark.

CREATE OR REPLACE FUNCTION snowid_raise_mark() RETURNS void
    -- With row_security off, a policy that could hide a key is an error.
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    c record;
    greatest_key bigint;
    detail text;
    hint text;
BEGIN
    -- With no columns too, the caller is checked and a restored mark is vouched for.
    PERFORM snowid_internal.raise_mark_past(0, 'default');

    FOR c IN
        SELECT attrelid::regclass AS rel, attname, layout
        FROM pg_class r
        JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
        JOIN pg_type t ON t.oid = atttypid AND typoutput = 'int8out'::regproc,
        snowid_internal.column_layout(attrelid, attname) layout
        WHERE relkind IN ('r', 'p') AND NOT pg_is_other_temp_schema(relnamespace)
          AND (atthasdef OR typdefaultbin IS NOT NULL) AND layout IS NOT NULL
        ORDER BY attrelid, attnum
    LOOP
        EXECUTE format('SELECT max(%I) FROM %s', c.attname, c.rel) INTO greatest_key;
        CONTINUE WHEN (greatest_key > 0) IS NOT TRUE;
        BEGIN
            PERFORM snowid_internal.raise_mark_past(greatest_key, c.layout);
        EXCEPTION WHEN object_not_in_prerequisite_state OR numeric_value_out_of_range THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
            RAISE USING ERRCODE = SQLSTATE, DETAIL = detail,
                MESSAGE = format('cannot move past key %s in %s (%I): %s',
                                 greatest_key, c.rel, c.attname, SQLERRM),
                HINT = 'If the key is wrong, remove it. ' || hint;
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_raise_mark() IS
    'moves the generator past the keys of every column that defaults to snowid_next';
