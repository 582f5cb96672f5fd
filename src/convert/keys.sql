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
    IF rel IS NULL OR col IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the table and the column must not be null', HINT = 'Name the key''s table and its column.';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = rel AND relkind IN ('r', 'p')) THEN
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

CREATE OR REPLACE FUNCTION snowid_internal.tables_of(home regnamespace, tables regclass[]) RETURNS regclass[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    all_tables regclass[] := ARRAY(
        SELECT oid FROM pg_class WHERE relnamespace = home AND relkind IN ('r', 'p')
          AND (tables IS NULL OR oid IN (SELECT unnest(tables))) AND snowid_internal.extension_of(tableoid, oid) IS NULL);
    stranger regclass := (SELECT unnest(tables) EXCEPT SELECT unnest(all_tables) ORDER BY 1 LIMIT 1);
BEGIN
    IF home IS NULL OR EXISTS (SELECT FROM unnest(tables) t WHERE t IS NULL) THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the schema and each table must not be null', HINT = 'Leave the tables out to get them all.';
    ELSIF stranger IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s is not a table of schema %s', stranger, home),
            HINT = 'Name ordinary or partitioned tables, of one schema in each call.';
    END IF;
    RETURN all_tables;
END
$$;
COMMENT ON FUNCTION snowid_internal.tables_of IS 'a schema''s tables, or those of them that the caller names';

-- Keys that are in the layout already stay in, for references that were added since.
CREATE OR REPLACE FUNCTION snowid_internal.keys_of(tables regclass[], layout snowid_layout)
    RETURNS TABLE (key snowid_internal.table_column, passed_because text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT (rel, attnum, attname)::snowid_internal.table_column,
           CASE WHEN NOT coalesce(attnum = ANY (primary_key), rank = 1)
                    THEN 'It is not its table''s key, so it keeps its default.'
                WHEN has_layout <> layout::text
                    THEN format('It is a key in layout "%s", so it stays as it is.', has_layout)
                WHEN has_layout IS NULL AND NOT counts
                    THEN 'It is a key but no integer from a sequence, so it stays as it is. snowid_convert takes any integer.' END
    FROM unnest(tables) rel, LATERAL (
        -- Without a primary key, one column is the key, and other counters are such as invoice numbers.
        SELECT *, row_number() OVER (ORDER BY lower(attname) <> 'id', has_layout IS NULL, is_unique DESC, attnum) AS rank
        FROM (
            SELECT attnum, attname, atthasdef, snowid_internal.is_integer(atttypid),
                   (atthasdef OR attidentity <> '') AND snowid_internal.counts_up(rel, attnum) IS TRUE AS counts,
                   snowid_internal.column_layout(rel, attname)::text AS has_layout,
                   (SELECT conkey FROM pg_constraint WHERE conrelid = rel AND contype = 'p') AS primary_key,
                   EXISTS (SELECT FROM pg_index WHERE indrelid = rel AND indisunique AND indkey[0] = attnum) AS is_unique
            FROM pg_attribute
            WHERE attrelid = rel AND attnum > 0 AND attinhcount = 0 AND NOT attisdropped
              AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = rel AND contype = 'f' AND attnum = ANY (conkey))
            OFFSET 0) columns
        WHERE counts OR has_layout IS NOT NULL AND attnum = ANY (primary_key) IS NOT FALSE
           OR (is_integer OR atthasdef) AND coalesce(primary_key = ARRAY[attnum], lower(attname) = 'id' AND is_unique)
    ) candidates
    ORDER BY rel, attnum;
$$;
COMMENT ON FUNCTION snowid_internal.keys_of IS 'the keys and counters of tables, and why any is not one to convert';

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

CREATE OR REPLACE FUNCTION snowid_internal.times_differ(old text, new snowid_layout) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN snowid_internal.range_last(NULL, pg_catalog.now(), old::snowid_layout)
           OPERATOR(pg_catalog.<>) snowid_internal.range_last(NULL, pg_catalog.now(), new);
COMMENT ON FUNCTION snowid_internal.times_differ IS 'whether one layout misreads the times of another''s IDs';

CREATE OR REPLACE FUNCTION snowid_internal.time_of_key(key bigint, layout snowid_layout)
    RETURNS timestamptz LANGUAGE sql IMMUTABLE RETURN snowid_time(key, layout);
COMMENT ON FUNCTION snowid_internal.time_of_key IS 'snowid_time, wherever the extension is';

-- A plan that is only shown must not move the generator, so it goes by the generator's time.
CREATE OR REPLACE FUNCTION snowid_internal.value_findings(
    keys snowid_internal.table_column[], layout snowid_layout, will_run boolean)
    RETURNS TABLE (kind text, object text, detail text, message text, code text, hint text)
    -- With row_security off, a policy that could hide a key is an error.
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    key snowid_internal.table_column;
    least_key bigint;
    greatest_key bigint;
    id_time timestamptz;
BEGIN
    FOREACH key IN ARRAY keys LOOP
        kind := 'blocker';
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
            EXECUTE format('SELECT min(%I), max(%1$I) FROM %s', key.attname, key.relid) INTO least_key, greatest_key;
        EXCEPTION WHEN insufficient_privilege THEN
            code := SQLSTATE;
            detail := format('Its greatest key cannot be read: %s.', SQLERRM);
            hint := 'Use the table''s owner, and NO FORCE ROW LEVEL SECURITY for the transaction.';
            RETURN NEXT;
            CONTINUE;
        END;
        RETURN QUERY SELECT 'suspect', object, 'It has negative keys, which the functions that read an ID refuse.',
                            NULL, NULL, NULL WHERE least_key < 0;

        id_time := clock_timestamp() + coalesce((snowid_internal.status()).ahead, '0');
        CONTINUE WHEN (CASE WHEN will_run THEN greatest_key >= snowid_internal.next_past(greatest_key, layout)
                            ELSE greatest_key > snowid_internal.range_last(NULL, id_time, layout) END) IS NOT TRUE;
        -- Another server in a burst leaves keys a few seconds ahead, and so does snowid_revert_schema.
        IF greatest_key <= snowid_internal.range_last(NULL, clock_timestamp() + '10 s', layout) THEN
            CONTINUE WHEN NOT will_run;
            PERFORM pg_sleep_until(snowid_internal.time_of_key(greatest_key, layout));
            CONTINUE WHEN greatest_key < snowid_internal.next_past(greatest_key, layout);
        END IF;

        message := format('column "%s" of table %s has keys above the next ID', key.attname, key.relid);
        detail := format('Its greatest key, %s, is above the next ID in layout "%s".', greatest_key, layout);
        -- Keys of another layout seldom fall so near by chance.
        hint := CASE WHEN greatest_key <= snowid_internal.range_last(NULL, id_time + '1 day', layout)
                     THEN format('Its generator ran ahead of this clock. Try again after %s.',
                                 snowid_internal.time_of_key(greatest_key, layout))
                     ELSE 'Choose a layout with an earlier epoch or more bits below the time.' END;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.value_findings IS
    'the keys that new IDs could repeat, or that a layout would misread';

-- A bound reads FOR VALUES FROM ('1') TO (MAXVALUE), or DEFAULT.
CREATE OR REPLACE FUNCTION snowid_internal.without_room(columns snowid_internal.table_column[], key bigint)
    RETURNS SETOF snowid_internal.table_column LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT c.* FROM unnest(columns) c JOIN pg_partitioned_table ON partrelid = relid AND partattrs[0] = attnum
    WHERE partstrat = 'r' AND NOT (
        SELECT bool_or(numrange(m[1]::numeric, m[2]::numeric) @> key::numeric)
        FROM pg_inherits JOIN pg_class p ON p.oid = inhrelid,
             regexp_match(pg_get_expr(relpartbound, 0), $re$FROM \('?(-?\d+)?.* TO \('?(-?\d+)?$re$) m
        WHERE inhparent = relid);
$$;
COMMENT ON FUNCTION snowid_internal.without_room IS 'the columns by whose ranges a table has partitions, but none for a key';

-- What reads a key in another layout than the new one, or has no partition for its IDs.
CREATE OR REPLACE FUNCTION snowid_internal.layout_findings(
    holders snowid_internal.table_column[], chosen snowid_internal.conversion)
    RETURNS SETOF snowid_internal.step LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE WHEN blocks THEN 'blocker' ELSE 'suspect' END, object, detail,
           CASE WHEN blocks THEN format('%s does not suit layout "%s"', object, chosen.layout) END, '55000', hint
    FROM (
        SELECT objsubid <> 0, pg_describe_object(classid, objid, objsubid),
               format('It reads keys in layout "%s", and would misread the new ones.', layout),
               CASE WHEN objsubid <> 0 THEN 'Drop it, or keep its values with ALTER TABLE ... DROP EXPRESSION and SET DEFAULT.' END
        FROM snowid_internal.readers_of(holders),
             regexp_matches(snowid_internal.source_of(classid, objid, objsubid),
                            $re$\msnowid_(?:time|decode|worker|to_uuid)\((?:"[^"]*"|\([^()]*\)|[^,()"])*(?:, [^'()]*\(?'([^']*)')?$re$, 'g') m,
             coalesce(m[1], 'default') layout
        WHERE snowid_internal.times_differ(layout, chosen.layout)
        UNION
        -- A caller who names a sequence's key may be about to make the first partitions for IDs.
        SELECT NOT chosen.keys_are_named
               OR snowid_internal.times_differ(snowid_internal.column_layout(relid, attname, or_source => true)::text, chosen.layout) IS TRUE,
               format('table %s', relid), 'It is partitioned by ranges of a key, and has no partition for new IDs.',
               'Give it a DEFAULT partition first. snowid_maintain_partitions moves rows out of that.'
        FROM snowid_internal.without_room(holders, snowid_internal.range_first(now(), chosen.layout))
    ) found (blocks, object, detail, hint)
    ORDER BY object, detail;
$$;
COMMENT ON FUNCTION snowid_internal.layout_findings IS 'what was made for other keys than a layout''s IDs';
