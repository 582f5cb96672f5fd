-- Which columns are keys to convert, and whether their values allow a layout.

CREATE OR REPLACE FUNCTION snowid_internal.is_integer(type oid) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    -- A domain has its base type's output function.
    SELECT typoutput IN ('int2out'::regproc, 'int4out'::regproc, 'int8out'::regproc)
    FROM pg_type WHERE oid = type;
$$;
COMMENT ON FUNCTION snowid_internal.is_integer IS 'whether a type is an integer, or a domain over one';

CREATE OR REPLACE FUNCTION snowid_internal.named_key(rel regclass, col name)
    RETURNS snowid_internal.table_column
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    key record;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = rel AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is not a table', rel),
            HINT = 'Only ordinary and partitioned tables can be converted.';
    END IF;

    SELECT attnum, attname, attinhcount, atttypid::regtype AS type, count(*) OVER () AS matches
    INTO key
    FROM pg_attribute
    WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped
      AND lower(btrim(attname, ' "')) = lower(btrim(col, ' "'))
    ORDER BY attname = col DESC;

    IF NOT FOUND THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', col, rel),
            HINT = 'Give the name of the key''s column.';
    ELSIF key.matches > 1 AND key.attname <> col THEN
        RAISE ambiguous_column USING
            MESSAGE = format('several columns of table %s are named like "%s"', rel, col),
            HINT = 'Give the name as it is stored, in its letter case and without quotes.';
    ELSIF NOT snowid_internal.is_integer(key.type) THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column "%s" of table %s is of type %s', col, rel, key.type),
            HINT = 'Only smallint, integer and bigint columns can be converted.';
    ELSIF key.attinhcount > 0 THEN
        RAISE invalid_table_definition USING
            MESSAGE = format('column "%s" of table %s is inherited', col, rel),
            HINT = 'Convert the topmost parent, which converts its partitions and children too.';
    END IF;
    RETURN (rel, key.attnum, key.attname);
END
$$;
COMMENT ON FUNCTION snowid_internal.named_key IS 'the column that a name means, unless that cannot be a key';

CREATE OR REPLACE FUNCTION snowid_internal.uses_pgedge(rel regclass, num smallint) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pg_attrdef WHERE adrelid = rel AND adnum = num
                   AND pg_get_expr(adbin, adrelid) ~ '^\(*"?snowflake"?\."?nextval"?\(');
END
$$;
COMMENT ON FUNCTION snowid_internal.uses_pgedge IS 'whether a column''s default is pgEdge''s generator';

CREATE OR REPLACE FUNCTION snowid_internal.counts_up(rel regclass, num smallint) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    -- A very old serial column names its sequence in a string, and so does not depend on it.
    RETURN (SELECT attidentity <> '' OR coalesce(pg_get_expr(adbin, adrelid) ~ '\mnextval"?\(', false)
            FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = rel AND adnum = num
            WHERE attrelid = rel AND attnum = num AND snowid_internal.is_integer(atttypid));
END
$$;
COMMENT ON FUNCTION snowid_internal.counts_up IS 'whether an integer column takes its values from a sequence';

-- Other counters, such as invoice numbers, are left alone, and so are keys in another layout.
-- Those in this layout stay in, for references that were added since.
CREATE OR REPLACE FUNCTION snowid_internal.schema_keys(
    schema_name regnamespace, layout snowid_layout, tables regclass[])
    RETURNS snowid_internal.table_column[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    keys snowid_internal.table_column[];
    keyless regclass;
BEGIN
    IF num_nulls(schema_name, layout) > 0 OR EXISTS (SELECT FROM unnest(tables) t WHERE t IS NULL) THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the schema, the layout and each table must not be null',
            HINT = 'Leave the layout out to get the default one, and the tables to get them all.';
    END IF;

    keys := ARRAY(
        SELECT (c.oid, attnum, attname)::snowid_internal.table_column
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = schema_name AND relkind IN ('r', 'p')
          AND (tables IS NULL OR c.oid IN (SELECT unnest(tables)))
          AND attinhcount = 0 AND (atthasdef OR attidentity <> '')
          AND (snowid_internal.counts_up(c.oid, attnum)
               OR snowid_internal.column_layout(c.oid, attname)::text = layout::text)
          -- It is in the primary key, if there is one, and does not refer to another key.
          AND (SELECT bool_and((contype = 'p') = (attnum = ANY (conkey))) IS NOT FALSE
               FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('p', 'f'))
          AND snowid_internal.extension_of('pg_class'::regclass, c.oid) IS NULL
        ORDER BY relname, attnum);

    SELECT unnest(tables) EXCEPT SELECT relid FROM unnest(keys) ORDER BY 1 INTO keyless;
    IF FOUND THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s is not a table of schema %s with a key to convert', keyless, schema_name),
            DETAIL = 'Such a key takes its values from a sequence, is in the primary key if there is one, '
                     'and is neither inherited nor a foreign key.',
            HINT = 'Name a partition''s topmost parent. For any other column, use snowid_convert.';
    END IF;
    RETURN keys;
END
$$;
COMMENT ON FUNCTION snowid_internal.schema_keys IS 'the keys of a schema, or of some of its tables';

-- A key in the current tick may lie above our next ID merely because it has
-- another worker ID or came from snowid_at, so use up that tick to get past it.
CREATE OR REPLACE FUNCTION snowid_internal.next_past(key bigint, layout snowid_layout)
    RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    WITH RECURSIVE drawn (id) AS (
        SELECT snowid_next(layout)
        UNION ALL
        SELECT snowid_next(layout) FROM drawn
        WHERE key OPERATOR(pg_catalog.>=) id
          AND key OPERATOR(pg_catalog.<=)
              snowid_max(greatest(snowid_time(id, layout), pg_catalog.clock_timestamp()), layout)
    )
    SELECT pg_catalog.max(id) FROM drawn;
END;
COMMENT ON FUNCTION snowid_internal.next_past IS
    'a new ID, which is greater than the key unless that is in a future tick';

CREATE OR REPLACE FUNCTION snowid_internal.last_id_of(ts timestamptz, layout snowid_layout)
    RETURNS bigint LANGUAGE sql IMMUTABLE RETURN snowid_max(ts, layout);
COMMENT ON FUNCTION snowid_internal.last_id_of IS 'snowid_max, wherever the extension is';

CREATE OR REPLACE FUNCTION snowid_internal.time_of_key(key bigint, layout snowid_layout)
    RETURNS timestamptz LANGUAGE sql IMMUTABLE RETURN snowid_time(key, layout);
COMMENT ON FUNCTION snowid_internal.time_of_key IS 'snowid_time, wherever the extension is';

-- A plan that is only shown must not move the generator, so it goes by the generator's time.
CREATE OR REPLACE FUNCTION snowid_internal.value_blockers(
    keys snowid_internal.table_column[], layout snowid_layout, will_run boolean)
    RETURNS TABLE (object text, code text, message text, detail text, hint text)
    -- With row_security off, a policy that could hide a key is an error.
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    key snowid_internal.table_column;
    greatest_key bigint;
    id_time timestamptz;
BEGIN
    FOREACH key IN ARRAY keys LOOP
        object := pg_describe_object('pg_class'::regclass, key.relid, key.attnum);
        message := format('cannot convert column "%s" of table %s', key.attname, key.relid);
        code := '55000';

        IF (SELECT attgenerated <> '' FROM pg_attribute WHERE attrelid = key.relid AND attnum = key.attnum) THEN
            detail := 'It is a generated column.';
            hint := 'Make it an ordinary column with ALTER TABLE ... DROP EXPRESSION.';
            RETURN NEXT;
            CONTINUE;
        ELSIF snowid_internal.uses_pgedge(key.relid, key.attnum) AND layout::text <> 'pgedge' THEN
            detail := format('Its keys come from pgEdge snowflake, and would have wrong times in layout "%s".', layout);
            hint := 'Pass the layout ''pgedge''.';
            RETURN NEXT;
            CONTINUE;
        END IF;

        BEGIN
            EXECUTE format('SELECT max(%I) FROM %s', key.attname, key.relid) INTO greatest_key;
        EXCEPTION WHEN insufficient_privilege THEN
            code := SQLSTATE;
            detail := format('Its greatest key cannot be read: %s.', SQLERRM);
            hint := 'Use the table''s owner, and NO FORCE ROW LEVEL SECURITY for the transaction.';
            RETURN NEXT;
            CONTINUE;
        END;

        id_time := clock_timestamp() + coalesce((snowid_internal.status()).ahead, '0');
        CONTINUE WHEN (CASE WHEN will_run THEN greatest_key >= snowid_internal.next_past(greatest_key, layout)
                            ELSE greatest_key > snowid_internal.last_id_of(id_time, layout) END) IS NOT TRUE;

        message := format('column "%s" of table %s has keys above the next ID', key.attname, key.relid);
        detail := format('Its greatest key, %s, is above the next ID in layout "%s".', greatest_key, layout);
        -- Keys of another layout seldom fall so near by chance.
        hint := CASE WHEN greatest_key <= snowid_internal.last_id_of(id_time + '1 day', layout)
                     THEN format('Its generator ran ahead of this clock. Try again after %s.',
                                 snowid_internal.time_of_key(greatest_key, layout))
                     ELSE 'Choose a layout with an earlier epoch or more bits below the time.' END;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.value_blockers IS
    'the keys that new IDs could repeat, or that a layout would misread';
