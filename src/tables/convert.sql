-- Moving an existing key to snowid.

CREATE OR REPLACE FUNCTION snowid_internal.column_tree(rel regclass, col name)
    RETURNS TABLE (relid oid, attnum smallint)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH RECURSIVE tree (relid) AS (
        SELECT rel::oid
        UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = relid
    )
    SELECT attrelid, attnum FROM tree JOIN pg_attribute ON attrelid = relid AND attname = col;
$$;
COMMENT ON FUNCTION snowid_internal.column_tree IS
    'a column, and its copies in partitions and child tables';

CREATE OR REPLACE FUNCTION snowid_internal.narrow_columns(rel regclass, col name)
    RETURNS TABLE (relid regclass, attnum smallint, attname name, atttype regtype, inherited boolean)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH RECURSIVE inheritance AS (
        SELECT inhparent, p.attnum AS parent_attnum, inhrelid, c.attnum AS child_attnum
        FROM pg_inherits
        JOIN pg_attribute p ON p.attrelid = inhparent
        JOIN pg_attribute c ON c.attrelid = inhrelid AND c.attname = p.attname
    ), link (from_relid, from_attnum, to_relid, to_attnum) AS (
        SELECT confrelid, unnest(confkey), conrelid, unnest(conkey)
        FROM pg_constraint WHERE contype = 'f'
        -- Parent and child must agree on the type, so these links go both ways.
        UNION ALL SELECT inhparent, parent_attnum, inhrelid, child_attnum FROM inheritance
        UNION ALL SELECT inhrelid, child_attnum, inhparent, parent_attnum FROM inheritance
    ), reached (attrelid, attnum) AS (
        SELECT attrelid, attnum FROM pg_attribute WHERE attrelid = rel AND attname = col
        UNION
        SELECT to_relid, to_attnum
        FROM reached JOIN link ON from_relid = attrelid AND from_attnum = attnum
    )
    SELECT attrelid, attnum, attname, atttypid, attinhcount > 0
    FROM reached JOIN pg_attribute USING (attrelid, attnum)
    WHERE attlen IN (2, 4);
$$;
COMMENT ON FUNCTION snowid_internal.narrow_columns IS
    'the columns that must become bigint if a key is to hold IDs';

CREATE OR REPLACE FUNCTION snowid_internal.obstacles(rel regclass, num smallint)
    RETURNS SETOF text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE WHEN r.rulename = '_RETURN'
                    THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
                WHEN g.adnum <> num
                    THEN pg_describe_object('pg_class'::regclass, g.adrelid, g.adnum)
                ELSE pg_describe_object(classid, objid, objsubid) END
    FROM pg_depend
    LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
    LEFT JOIN pg_attrdef g ON classid = 'pg_attrdef'::regclass AND g.oid = objid
    WHERE refclassid = 'pg_class'::regclass AND refobjid = rel AND refobjsubid = num
      AND (classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_trigger'::regclass,
                       'pg_proc'::regclass, 'pg_publication_rel'::regclass)
           -- A generated column depends through its expression or, in PostgreSQL 14, directly.
           OR g.adnum <> num OR objsubid <> 0);
$$;
COMMENT ON FUNCTION snowid_internal.obstacles IS 'the objects that keep a column''s type from changing';

-- A key in the current tick may lie above our next ID merely because it has
-- another worker ID or came from snowid_at, so use up that tick to get past it.
CREATE OR REPLACE FUNCTION snowid_internal.next_past(key bigint, layout snowid_layout)
    RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    WITH RECURSIVE drawn (id) AS (
        SELECT snowid_next(layout)
        UNION ALL
        SELECT snowid_next(layout) FROM drawn
        WHERE key BETWEEN id
                  AND snowid_max(greatest(snowid_time(id, layout), clock_timestamp()), layout)
    )
    SELECT max(id) FROM drawn;
END;
COMMENT ON FUNCTION snowid_internal.next_past IS
    'a new ID, which is greater than the key unless that is in a future tick';

CREATE OR REPLACE FUNCTION snowid_internal.lock_own_table(rel regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = rel AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is not a table', rel),
            HINT = 'Only ordinary and partitioned tables can be converted.';
    END IF;
    IF NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = rel) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', rel),
            HINT = 'Use a role that owns the key''s table and every table with a column to widen.';
    END IF;
    EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', rel);
END
$$;
COMMENT ON FUNCTION snowid_internal.lock_own_table IS 'locks a table that the caller may alter';

CREATE OR REPLACE FUNCTION snowid_internal.find_key_column(rel regclass, col name) RETURNS name
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    key record;
BEGIN
    -- A domain has its base type's output function.
    SELECT attname, attinhcount, atttypid::regtype AS type, count(*) OVER () AS matches,
           typoutput IN ('int2out'::regproc, 'int4out'::regproc, 'int8out'::regproc) AS is_integer
    INTO key
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = rel AND attnum > 0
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
    ELSIF NOT key.is_integer THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column "%s" of table %s is of type %s', col, rel, key.type),
            HINT = 'Only smallint, integer and bigint columns can be converted.';
    ELSIF key.attinhcount > 0 THEN
        RAISE invalid_table_definition USING
            MESSAGE = format('column "%s" of table %s is inherited', col, rel),
            HINT = 'Convert the topmost parent, which converts its partitions and children too.';
    END IF;
    RETURN key.attname;
END
$$;
COMMENT ON FUNCTION snowid_internal.find_key_column IS
    'the stored name of a column, unless that cannot be converted';

CREATE OR REPLACE FUNCTION snowid_internal.check_key_values(rel regclass, col name, layout snowid_layout)
    RETURNS void
    -- With row_security off, a policy that could hide a key is an error.
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    greatest_key bigint;
    next_id bigint;
BEGIN
    EXECUTE format('SELECT max(%I) FROM %s', col, rel) INTO greatest_key;
    next_id := snowid_internal.next_past(greatest_key, layout);
    IF greatest_key >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column "%s" of table %s has keys above the next ID', col, rel),
            DETAIL = format('The greatest key is %s, and the next ID in layout "%s" is %s.',
                            greatest_key, layout, next_id),
            HINT = 'Choose a layout with an earlier epoch or more bits below the time.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.check_key_values IS 'refuses keys that a new ID could repeat';

-- ALTER TABLE would find most of this too, but only after rewriting earlier tables.
CREATE OR REPLACE FUNCTION snowid_internal.prepare_to_widen(rel regclass, col name) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    c record;
    refusal text;
    obstacles text;
BEGIN
    FOR c IN SELECT * FROM snowid_internal.narrow_columns(rel, col) ORDER BY inherited, relid, attnum
    LOOP
        IF NOT c.inherited THEN
            PERFORM snowid_internal.lock_own_table(c.relid);
        END IF;
        refusal := format('cannot widen column "%s" of table %s', c.attname, c.relid);

        IF c.atttype NOT IN ('smallint'::regtype, 'integer'::regtype) THEN
            RAISE feature_not_supported USING
                MESSAGE = refusal,
                DETAIL = format('It would lose its type %s, and that type''s constraints.', c.atttype),
                HINT = 'Change the column to bigint, or to a domain over bigint, first.';
        END IF;
        IF EXISTS (SELECT FROM pg_partitioned_table
                   WHERE partrelid = c.relid AND c.attnum = ANY (partattrs)) THEN
            RAISE feature_not_supported USING
                MESSAGE = refusal,
                DETAIL = 'It is part of the partition key.',
                HINT = 'Move the rows to a partitioned table in which the column is bigint first.';
        END IF;

        SELECT string_agg(DISTINCT o, ', ' ORDER BY o) INTO obstacles
        FROM snowid_internal.obstacles(c.relid, c.attnum) o;
        IF obstacles IS NOT NULL THEN
            RAISE dependent_objects_still_exist USING
                MESSAGE = refusal,
                DETAIL = format('It is used by %s.', obstacles),
                HINT = 'In one transaction, drop what uses the column, convert, and create it again.';
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.prepare_to_widen IS
    'locks the tables with columns to widen, and refuses if anything is in the way';

CREATE OR REPLACE FUNCTION snowid_internal.widen(rel regclass, col name) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    t record;
BEGIN
    -- One statement a table, so one rewrite.  Inherited columns follow their parents.
    FOR t IN
        SELECT relid, string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS columns,
               string_agg(format('ALTER %I TYPE bigint', attname), ', ' ORDER BY attnum) AS changes
        FROM snowid_internal.narrow_columns(rel, col)
        WHERE NOT inherited
        GROUP BY relid ORDER BY relid
    LOOP
        RAISE NOTICE 'widening % (%) to bigint', t.relid, t.columns;
        EXECUTE format('ALTER TABLE %s %s', t.relid, t.changes);
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.widen IS 'makes a key, and all that refers to it, bigint';

CREATE OR REPLACE FUNCTION snowid_internal.drop_if_orphaned(seq regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    seq_name text := seq;
BEGIN
    IF EXISTS (SELECT FROM pg_depend
               WHERE classid = 'pg_class'::regclass AND objid = seq AND deptype = 'a') THEN
        RAISE NOTICE 'keeping sequence %, which another column owns', seq_name;
    ELSE
        EXECUTE format('DROP SEQUENCE %s', seq_name);
        RAISE NOTICE 'dropping sequence %', seq_name;
    END IF;
EXCEPTION
    WHEN dependent_objects_still_exist THEN
        RAISE NOTICE 'keeping sequence %, which is still in use', seq_name;
    WHEN insufficient_privilege THEN
        RAISE NOTICE 'keeping sequence %, which another role owns', seq_name;
END
$$;
COMMENT ON FUNCTION snowid_internal.drop_if_orphaned IS 'drops a sequence that nothing owns or uses';

CREATE OR REPLACE FUNCTION snowid_internal.replace_default(rel regclass, col name, expression text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    owned record;
    sequences regclass[] := ARRAY(
        SELECT seqrelid
        FROM snowid_internal.column_tree(rel, col)
        JOIN pg_attrdef d ON adrelid = relid AND adnum = attnum
        JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
        JOIN pg_sequence ON refclassid = 'pg_class'::regclass AND refobjid = seqrelid);
BEGIN
    FOR owned IN
        SELECT relid::regclass, seqrelid::regclass, deptype = 'i' AS is_identity
        FROM snowid_internal.column_tree(rel, col)
        JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = relid AND refobjsubid = attnum
        JOIN pg_sequence ON classid = 'pg_class'::regclass AND objid = seqrelid
    LOOP
        IF owned.is_identity THEN
            RAISE NOTICE 'dropping the identity of % (%)', owned.relid, quote_ident(col);
            EXECUTE format('ALTER TABLE %s ALTER %I DROP IDENTITY', owned.relid, col);
        ELSE
            -- Even if it stays, pg_get_serial_sequence must not lead tools to it.
            EXECUTE format('ALTER SEQUENCE %s OWNED BY NONE', owned.seqrelid);
            sequences := sequences || owned.seqrelid;
        END IF;
    END LOOP;

    RAISE NOTICE 'setting the default of % (%) to %', rel, quote_ident(col), expression;
    EXECUTE format('ALTER TABLE %s ALTER %I SET DEFAULT %s', rel, col, expression);

    PERFORM snowid_internal.drop_if_orphaned(seqrelid)
    FROM pg_sequence WHERE seqrelid = ANY (sequences) ORDER BY seqrelid;
END
$$;
COMMENT ON FUNCTION snowid_internal.replace_default IS
    'gives a column a new default in place of its old one, its identity and its sequences';

CREATE OR REPLACE FUNCTION snowid_convert(
    table_name regclass, column_name name, layout snowid_layout DEFAULT 'default')
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    -- Spelled as pg_get_expr spells it.
    new_default text := format('%ssnowid_next(%s)',
        (SELECT nullif(extnamespace::regnamespace::text, 'pg_catalog') || '.'
         FROM pg_extension WHERE extname = 'snowid'),
        CASE WHEN layout::text <> 'default' THEN format('%L::%s', layout, pg_typeof(layout)) END);
BEGIN
    IF num_nulls(table_name, column_name, layout) > 0 THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the table, column and layout must not be null',
            HINT = 'Leave the layout out to get the default one.';
    END IF;
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot convert a column at this isolation level',
            DETAIL = 'The transaction''s snapshot could hide newer keys and foreign keys.',
            HINT = 'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;

    PERFORM snowid_internal.lock_own_table(table_name);
    column_name := snowid_internal.find_key_column(table_name, column_name);
    PERFORM snowid_internal.prepare_to_widen(table_name, column_name);

    -- A converted column may rightly hold keys from a server whose clock is ahead.
    IF (SELECT every(pg_get_expr(adbin, adrelid) IS NOT DISTINCT FROM new_default)
        FROM snowid_internal.column_tree(table_name, column_name)
        LEFT JOIN pg_attrdef ON adrelid = relid AND adnum = attnum) THEN
        RAISE NOTICE 'the default of % (%) is already %',
            table_name, quote_ident(column_name), new_default;
    ELSE
        PERFORM snowid_internal.check_key_values(table_name, column_name, layout);
        PERFORM snowid_internal.replace_default(table_name, column_name, new_default);
    END IF;
    PERFORM snowid_internal.widen(table_name, column_name);
END
$$;
COMMENT ON FUNCTION snowid_convert(regclass, name, snowid_layout) IS
    'makes an integer key take new values from snowid_next, widening it and all that refers to it';
