-- What may break after a conversion although no dependency says so.  These are guesses from
-- names and from the text of definitions, so they warn and never block.

CREATE OR REPLACE FUNCTION snowid_internal.snake_case(name text) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT lower(regexp_replace(name, '([[:lower:][:digit:]])([[:upper:]])|\W+', '\1_\2', 'g'));
$$;
COMMENT ON FUNCTION snowid_internal.snake_case IS 'a name in lower case, with _ between its words';

-- For the key "categories (id)": categories_id, category_id, categoryid and category,
-- and the names of the columns that refer to it.
CREATE OR REPLACE FUNCTION snowid_internal.key_names(
    keys snowid_internal.table_column[], holders snowid_internal.table_column[]) RETURNS jsonb
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT coalesce(jsonb_object_agg(name, true), '{}')
    FROM (SELECT snowid_internal.snake_case(attname) FROM unnest(holders)
          UNION
          SELECT stem || ending
          FROM unnest(keys) JOIN pg_class c ON c.oid = relid, snowid_internal.snake_case(relname) t,
               unnest(ARRAY[t, regexp_replace(t, 's$', ''), regexp_replace(t, 'es$', ''), regexp_replace(t, 'ies$', 'y')]) stem,
               unnest(ARRAY['_id', 'id', '']) ending
          WHERE ending <> '' OR stem !~ 's$') names (name)
    WHERE name <> 'id';
$$;
COMMENT ON FUNCTION snowid_internal.key_names IS 'the names that a holder of keys might have';

-- Any first words may be left off, so that p_user_id and oldUserIds are like user_id.
CREATE OR REPLACE FUNCTION snowid_internal.named_like(name text, names jsonb) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    name := regexp_replace(snowid_internal.snake_case(name), 'ids$', 'id');
    WHILE NOT names ? name AND strpos(name, '_') > 0 LOOP
        name := substr(name, strpos(name, '_') + 1);
    END LOOP;
    RETURN names ? name;
END
$$;
COMMENT ON FUNCTION snowid_internal.named_like IS 'whether a name ends in one of some names';

CREATE OR REPLACE FUNCTION snowid_internal.narrow_types() RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT ARRAY(SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE typoutput IN ('int2out'::regproc, 'int4out'::regproc));
$$;
COMMENT ON FUNCTION snowid_internal.narrow_types IS 'smallint and integer, their domains, and arrays of these';

CREATE OR REPLACE FUNCTION snowid_internal.is_users(catalog regclass, object oid, schema_name regnamespace) RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT schema_name::text !~ '^(pg_|information_schema$)' AND snowid_internal.extension_of(catalog, object) IS NULL;
$$;
COMMENT ON FUNCTION snowid_internal.is_users IS 'whether an object is neither the system''s nor an extension''s';

CREATE OR REPLACE FUNCTION snowid_internal.column_suspects(
    holders snowid_internal.table_column[], names jsonb, whole_schema regnamespace)
    RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH others AS MATERIALIZED (
        SELECT attrelid, attnum, attname, atttypid, relkind, relnamespace, atthasdef OR attidentity <> '' AS has_default
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relkind IN ('r', 'p', 'f', 'c') AND attnum > 0 AND NOT relispartition AND c.oid >= 16384
          AND (attrelid, attnum) NOT IN (SELECT relid::oid, attnum FROM unnest(holders))
    )
    SELECT pg_describe_object('pg_class'::regclass, attrelid, attnum), detail
    FROM others, LATERAL (SELECT CASE
        WHEN has_default AND snowid_internal.counts_up(attrelid, attnum) THEN
            CASE WHEN relnamespace = whole_schema
                 THEN 'It takes values from a sequence but is not its table''s key, so it stays as it is.' END
        WHEN atttypid IN (SELECT unnest(snowid_internal.narrow_types()))
             AND (snowid_internal.named_like(attname, names)
                  OR relnamespace = whole_schema AND snowid_internal.snake_case(attname) ~ '._ids?$')
             AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
        THEN format('It is named like a key but has no foreign key, so it stays %s.', atttypid::regtype) END
        OFFSET 0) d (detail)
    WHERE CASE WHEN detail IS NOT NULL THEN snowid_internal.is_users('pg_class'::regclass, attrelid, relnamespace) END
    ORDER BY attrelid, attnum;
$$;
COMMENT ON FUNCTION snowid_internal.column_suspects IS 'columns that may hold keys, and are not converted';

-- "tables" has the names of the tables that hold keys.  In a function that mentions one, or
-- builds its statements as text, any integer called id, or not called anything, may be a key.
CREATE OR REPLACE FUNCTION snowid_internal.function_suspects(names jsonb, tables jsonb)
    RETURNS TABLE (object text, detail text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    narrow oid[] := snowid_internal.narrow_types();
    f record;
    mentions boolean;
BEGIN
    FOR f IN
        SELECT *, coalesce(pg_get_function_sqlbody(oid), prosrc) AS body FROM pg_proc
        WHERE oid >= 16384 AND snowid_internal.is_users(tableoid, oid, pronamespace) ORDER BY oid
    LOOP
        mentions := tables ?| regexp_split_to_array(lower(f.body), '\W+') OR f.body ~* '\mexecute\M';
        object := pg_describe_object('pg_proc'::regclass, f.oid, 0);

        SELECT 'It may hold a key in too narrow a type: ' || string_agg(DISTINCT place, ', ') || '.' INTO detail
        FROM (
            SELECT 'argument ' || coalesce(nullif(name, ''), '$' || n), nullif(name, '')
            FROM unnest(coalesce(f.proallargtypes, f.proargtypes), f.proargnames) WITH ORDINALITY a (type, name, n)
            WHERE type = ANY (narrow)
            UNION ALL
            SELECT 'its result', CASE WHEN snowid_internal.named_like(f.proname, names) THEN f.proname::text END
            WHERE f.prorettype = ANY (narrow)
            UNION ALL
            SELECT coalesce(m[1], m[2]), coalesce(m[1], m[2])
            FROM regexp_matches(f.body, '(?i)(?:(\w+)"?\s+(?:constant\s+)?|(\w+)["\)]*::)(?:smallint|integer|int[24]?)\M', 'g') m
        ) places (place, name)
        WHERE snowid_internal.named_like(name, names)
           OR mentions AND (name IS NULL OR snowid_internal.named_like(name, '{"id": true}'));
        IF detail IS NOT NULL THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.function_suspects IS 'functions that may take, keep or return keys as integers';

-- A definition spells out even the casts that were implicit, as from smallint to integer.
CREATE OR REPLACE FUNCTION snowid_internal.cast_suspects(
    holders snowid_internal.table_column[], dependents snowid_internal.dependent[], names jsonb)
    RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH objects AS (
        SELECT classid, objid FROM unnest(dependents) WHERE objsubid = 0
        UNION
        SELECT o.classid, o.objid
        FROM unnest(holders), snowid_internal.depending_on('pg_class'::regclass, relid, attnum) d,
             snowid_internal.whole_object(d.classid, d.objid, d.objsubid) o
        WHERE o.objsubid = 0
    )
    SELECT DISTINCT pg_describe_object(classid, objid, 0), format('It casts %s to %s.', coalesce(m[1], 'a value'), m[2])
    FROM objects,
         -- The name is a column's, or that of a setting or a JSON field.
         regexp_matches(snowid_internal.source_of(classid, objid),
                        $re$(?:(\w+)(?:"|'::text(?:, true)?\))?)?\)::(smallint|integer)\M$re$, 'g') m
    WHERE classid <> 'pg_proc'::regclass
      -- Policies and defaults often read the current user's or tenant's key from a setting.
      AND (classid IN ('pg_policy'::regclass, 'pg_attrdef'::regclass)
           OR m[1] IN (SELECT attname FROM unnest(holders)) OR snowid_internal.named_like(m[1], names))
    ORDER BY 1, 2;
$$;
COMMENT ON FUNCTION snowid_internal.cast_suspects IS 'definitions that may cast keys to integers';

CREATE OR REPLACE FUNCTION snowid_internal.sequence_suspects(pending snowid_internal.table_column[])
    RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH sequences (names) AS (
        SELECT jsonb_object_agg(snowid_internal.snake_case(relname), true)
        FROM snowid_internal.key_sequences(pending) JOIN pg_class c ON c.oid = seq
    ), code (classid, objid, body) AS (
        SELECT tableoid, oid, coalesce(pg_get_function_sqlbody(oid), prosrc) FROM pg_proc
        WHERE oid >= 16384 AND snowid_internal.is_users(tableoid, oid, pronamespace)
        UNION ALL
        -- Only those that call lastval, currval, nextval or setval are worth reading back.
        SELECT tableoid, oid, pg_get_ruledef(oid) FROM pg_rewrite
        WHERE oid >= 16384 AND ev_action::text ~ ':funcid (2559|157[456]|1765) '
        UNION ALL
        SELECT tableoid, oid, pg_get_expr(adbin, adrelid) FROM pg_attrdef
        WHERE adbin::text ~ ':funcid (2559|157[456]|1765) '
          AND (adrelid, adnum) NOT IN (SELECT relid::oid, attnum FROM unnest(snowid_internal.with_children(pending)))
    )
    SELECT pg_describe_object(o.classid, o.objid, o.objsubid),
           format('It uses %s, but keys no longer come from a sequence. Use INSERT ... RETURNING.', uses)
    FROM sequences, code, snowid_internal.whole_object(code.classid, code.objid, 0) o, LATERAL (
        SELECT string_agg(DISTINCT m[1], ', ')
        FROM regexp_matches(body, '(?i)(\m(?:lastval|currval|pg_get_serial_sequence)\M)', 'g') m
        UNION
        SELECT string_agg(DISTINCT name, ', ')
        FROM regexp_matches(body, '("[^"]+"|\w+)', 'g') m, btrim(m[1], '"') name
        WHERE names ? snowid_internal.snake_case(name)
    ) u (uses)
    WHERE names IS NOT NULL AND uses IS NOT NULL
    ORDER BY code.classid, code.objid, uses;
$$;
COMMENT ON FUNCTION snowid_internal.sequence_suspects IS 'code that expects keys to come from sequences';

-- Each object that is dropped or made holds a lock until commit, and a rewrite makes a table's
-- heap, TOAST table, indexes and constraints anew.  The weights are from counting pg_locks.
CREATE OR REPLACE FUNCTION snowid_internal.lock_suspects(
    keys snowid_internal.table_column[], narrow snowid_internal.table_column[], dependents snowid_internal.dependent[])
    RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT 'setting max_locks_per_transaction',
           format('The conversion takes about %s locks, and only %s are sure to fit. Raise it to %s, or pass fewer tables.',
                  locks, sessions * setting, locks / sessions + setting)
    FROM (SELECT 5 * cardinality(keys) + 5 * cardinality(dependents) + 40 * count(DISTINCT relid) AS locks,
                 current_setting('max_connections')::integer AS sessions,
                 current_setting('max_locks_per_transaction')::integer AS setting
          FROM unnest(narrow)) estimate
    WHERE locks > sessions * setting;
$$;
COMMENT ON FUNCTION snowid_internal.lock_suspects IS 'whether the server may run out of locks';

CREATE OR REPLACE FUNCTION snowid_internal.suspects(
    keys snowid_internal.table_column[], holders snowid_internal.table_column[], pending snowid_internal.table_column[],
    dependents snowid_internal.dependent[], whole_schema regnamespace)
    RETURNS TABLE (object text, detail text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    names jsonb := snowid_internal.key_names(keys, holders);
    narrow snowid_internal.table_column[] := snowid_internal.narrow_among(holders);
BEGIN
    RETURN QUERY SELECT * FROM snowid_internal.column_suspects(holders, names, whole_schema);
    RETURN QUERY SELECT * FROM snowid_internal.function_suspects(names, (
        SELECT jsonb_object_agg(lower(relname), true) FROM pg_class WHERE oid IN (SELECT relid FROM unnest(holders))));
    RETURN QUERY SELECT * FROM snowid_internal.sequence_suspects(pending);
    RETURN QUERY SELECT * FROM snowid_internal.cast_suspects(holders, dependents, names);

    RETURN QUERY
        SELECT DISTINCT pg_describe_object(classid, objid, 0), 'It may leave no room for IDs.'
        FROM unnest(holders), snowid_internal.depending_on('pg_class'::regclass, relid, attnum)
        WHERE CASE WHEN classid = 'pg_constraint'::regclass
                   THEN pg_get_constraintdef(objid) ~ (regexp_replace(quote_ident(attname), '\W', '\\\&', 'g') || ' <=? [0-9'']') END
        UNION
        SELECT format('table %s', relid), 'It is partitioned by ranges of a key, and may have no partition for IDs.'
        FROM unnest(pending) JOIN pg_partitioned_table ON partrelid = relid AND partattrs[0] = attnum
        WHERE partstrat = 'r'
        UNION
        SELECT format('table %s', parent), 'Its children''s not-null constraints will lose their own names and comments.'
        FROM snowid_internal.renamed_not_nulls(narrow) WHERE NOT is_local
        UNION
        SELECT format('publication %I', pubname), 'It has a table to widen. Widen the subscribers'' columns first.'
        FROM pg_publication p
        WHERE EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) t WHERE t.relid IN (SELECT relid FROM unnest(narrow)))
        ORDER BY 1;
END
$$;
COMMENT ON FUNCTION snowid_internal.suspects IS 'what a person should check before converting keys';
