-- Moving keys and generated times back to plain PostgreSQL.

-- On PostgreSQL 14, dropping a function silently drops a column that is generated with it, even after
-- DROP EXPRESSION.  No DDL changes those dependencies, so this makes them act as later versions' do.
CREATE OR REPLACE FUNCTION snowid_internal.mend_dependencies() RETURNS void
    LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
    WITH ours AS (
        SELECT d.ctid AS place, attgenerated FROM pg_depend d JOIN pg_attribute ON attrelid = objid AND attnum = objsubid
        WHERE current_setting('server_version_num')::integer < 150000 AND classid = 'pg_class'::regclass
          AND (refclassid, refobjid) <> ('pg_type'::regclass, atttypid) AND snowid_internal.extension_of(refclassid, refobjid) = 'snowid'
    ), stale AS (
        DELETE FROM pg_depend WHERE ctid = ANY (ARRAY(SELECT place FROM ours WHERE attgenerated = ''))
    )
    UPDATE pg_depend SET deptype = 'n' WHERE ctid = ANY (ARRAY(SELECT place FROM ours WHERE attgenerated <> '')) AND deptype = 'a';
$$;
COMMENT ON FUNCTION snowid_internal.mend_dependencies IS 'keeps PostgreSQL 14 from dropping columns with snowid unasked';

CREATE OR REPLACE FUNCTION snowid_internal.before_drop() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS 'BEGIN PERFORM snowid_internal.mend_dependencies(); END';
COMMENT ON FUNCTION snowid_internal.before_drop IS 'covers columns that no revert has seen';

CREATE EVENT TRIGGER snowid_before_drop ON ddl_command_start WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED')
    EXECUTE FUNCTION snowid_internal.before_drop();
ALTER EVENT TRIGGER snowid_before_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER snowid_before_drop IS 'keeps PostgreSQL 14 from dropping columns with snowid unasked';

CREATE OR REPLACE FUNCTION snowid_internal.extension_users()
    RETURNS TABLE (classid oid, objid oid, objsubid integer, relations oid[])
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT DISTINCT o.*, ARRAY(SELECT o.objid WHERE o.classid = 'pg_class'::regclass
                               UNION SELECT refobjid FROM pg_depend
                               WHERE (classid, objid) = (d.classid, d.objid) AND refclassid = 'pg_class'::regclass
                                 AND d.objsubid = 0)
    FROM pg_extension e, snowid_internal.depending_on(e.tableoid, e.oid) member,
         snowid_internal.parts_of(member.classid, member.objid) part, snowid_internal.depending_on(part.classid, part.objid) d,
         snowid_internal.whole_object(d.classid, d.objid, d.objsubid) o
    WHERE extname = 'snowid' AND member.deptype = 'e' AND d.deptype IN ('n', 'a')
      AND snowid_internal.extension_of(o.classid, o.objid) IS DISTINCT FROM 'snowid';
$$;
COMMENT ON FUNCTION snowid_internal.extension_users IS 'what depends on snowid''s members, and the relations that it names';

-- The time of a reference to another row is not this row's, so now() cannot stand in for it.
CREATE OR REPLACE FUNCTION snowid_internal.default_for_time(col snowid_internal.table_column) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT plain
    FROM pg_attribute t JOIN pg_attrdef ON adrelid = t.attrelid AND adnum = t.attnum
    JOIN pg_attribute key ON key.attrelid = adrelid AND key.attnum = substring(adbin::text FROM ':varattno (\d+)')::smallint,
    pg_extension, replace(pg_get_expr(adbin, adrelid), extnamespace::regnamespace || '.snowid_', 'snowid_') generated,
    regexp_replace(generated, format('\msnowid_time%s|\(snowid_decode%1$s\)\.created_at', '\((?:[^()]|\([^()]*\))*\)'), 'now()') plain
    WHERE t.attrelid = col.relid AND t.attnum = col.attnum AND t.attgenerated <> '' AND extname = 'snowid'
      AND plain <> generated AND plain !~ '\msnowid_' AND adbin::text !~ '{VAR .*{VAR '
      AND (snowid_internal.column_layout(adrelid, key.attname) IS NOT NULL
           OR (SELECT bool_or(contype = 'p' AND conkey = ARRAY[key.attnum]) OR bool_and(contype = 'p')
               FROM pg_constraint WHERE conrelid = adrelid AND contype IN ('p', 'f') AND key.attnum = ANY (conkey)));
$$;
COMMENT ON FUNCTION snowid_internal.default_for_time IS 'a generated time''s expression with now() for its key''s time, or NULL';

CREATE OR REPLACE FUNCTION snowid_internal.making_ids(columns snowid_internal.table_column[])
    RETURNS snowid_internal.table_column[] LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT ARRAY(SELECT c FROM unnest(columns) c WHERE snowid_internal.column_layout(relid, attname) IS NOT NULL);
$$;
COMMENT ON FUNCTION snowid_internal.making_ids IS 'the columns whose default, or whose domain''s, is snowid_next';

-- Each is the topmost of its hierarchy.  A key comes before those that refer to it.
CREATE OR REPLACE FUNCTION snowid_internal.columns_to_revert(
    tables regclass[], OUT keys snowid_internal.table_column[], OUT times snowid_internal.table_column[])
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH columns AS (
        SELECT (rel, attnum, attname)::snowid_internal.table_column AS col, atttypid, attgenerated
        FROM unnest(tables) rel, LATERAL (
            SELECT * FROM pg_attribute WHERE attrelid = rel AND attnum > 0 AND attinhcount = 0 AND NOT attisdropped OFFSET 0) a
    )
    SELECT ARRAY(SELECT col FROM columns
                 WHERE CASE WHEN snowid_internal.is_integer(atttypid)
                            THEN snowid_internal.making_ids(snowid_internal.with_children(ARRAY[col])) <> '{}' END
                 ORDER BY cardinality(snowid_internal.key_holders(ARRAY[col])) DESC, col),
           ARRAY(SELECT col FROM columns
                 WHERE CASE WHEN attgenerated <> '' THEN snowid_internal.default_for_time(col) IS NOT NULL END ORDER BY col);
$$;
COMMENT ON FUNCTION snowid_internal.columns_to_revert IS 'the keys and the generated times of tables';

-- Statistics objects and domains' defaults can go, and get a statement.  All else is a blocker.
CREATE OR REPLACE FUNCTION snowid_internal.revert_findings(
    tables regclass[], changing snowid_internal.table_column[], home regnamespace, whole_schema boolean)
    RETURNS SETOF snowid_internal.step LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    -- The tables and all their descendants, found by a column that each has.
    family oid[] := ARRAY(SELECT relid FROM unnest(snowid_internal.with_children(ARRAY(
        SELECT (t, -1, 'ctid')::snowid_internal.table_column FROM unnest(tables) t))));
    table_names jsonb := jsonb_object_agg(lower(relname), true) FROM pg_class WHERE oid IN (SELECT unnest(family));
    our_names text := '\m(' || string_agg(DISTINCT name, '|') || ')\M'
        FROM pg_extension e, snowid_internal.depending_on(e.tableoid, e.oid),
             substring(pg_describe_object(classid, objid, 0) FROM '\msnowid_\w+') name
        WHERE extname = 'snowid' AND deptype = 'e' AND name <> 'snowid_revert_schema';
    remedy CONSTANT text := 'Drop it, or write it without snowid. A partition is reverted with its parent.';
BEGIN
    RETURN QUERY
        SELECT 'blocker', object, detail, message, code, hint FROM snowid_internal.table_blockers(changing)
        UNION ALL
        SELECT DISTINCT 'blocker', format('schema %s', schema), 'You may not create sequences and indexes in it.',
               format('permission denied for schema %s', schema), '42501', 'Ask for the CREATE privilege on the schema.'
        FROM unnest(changing), LATERAL (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = relid) c (schema)
        WHERE NOT has_schema_privilege(schema, 'CREATE');

    RETURN QUERY
        SELECT CASE WHEN problem IS NULL THEN 'statement' ELSE 'blocker' END, object, coalesce(problem, removal),
               'cannot revert ' || object, '2BP01', remedy
        FROM snowid_internal.extension_users() u
        LEFT JOIN pg_attrdef d ON (d.tableoid, d.oid) = (classid, objid)
        LEFT JOIN LATERAL (
            SELECT 'DROP ' || snowid_internal.sql_name(classid, objid, 0), stxowner FROM pg_statistic_ext
            WHERE (tableoid, oid) = (classid, objid)
            UNION ALL
            SELECT format('ALTER DOMAIN %s DROP DEFAULT', oid::regtype), typowner FROM pg_type
            WHERE (tableoid, oid) = (classid, objid) AND snowid_internal.is_integer(oid)
              AND pg_get_expr(typdefaultbin, 0) ~ '^[^(]*\msnowid_next\('
        ) removable (removal, owner) ON true,
        pg_describe_object(classid, objid, objsubid) object,
        LATERAL (SELECT CASE WHEN removal IS NULL THEN 'It uses snowid.'
                             WHEN NOT pg_has_role(owner, 'USAGE') THEN format('It uses snowid, and belongs to role %s.', owner::regrole)
                             WHEN classid = 'pg_type'::regclass THEN (
                                 SELECT format('Table %s needs its default, so revert that first.', attrelid::regclass)
                                 FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
                                 WHERE atttypid = objid AND NOT atthasdef AND relkind IN ('r', 'p') AND attrelid <> ALL (family)
                                 LIMIT 1) END) p (problem)
        WHERE (coalesce(adrelid, objid), coalesce(adnum, objsubid)) NOT IN (SELECT relid::oid, attnum::integer FROM unnest(changing))
          AND ((SELECT bool_or(oid IN (SELECT unnest(family))
                               OR whole_schema AND relnamespace = home AND snowid_internal.extension_of(tableoid, oid) IS NULL)
                FROM pg_class WHERE oid = ANY (relations))
               OR whole_schema AND (pg_identify_object(classid, objid, 0)).schema = home::text
               -- References in other tables will hold the sequences' values too.
               OR d.oid IS NULL AND (classid, objid, objsubid) IN (
                   SELECT * FROM snowid_internal.readers_of(snowid_internal.key_holders(changing))))
        ORDER BY object;

    -- Bodies in quotes, and pg_cron's commands, record no dependencies.
    RETURN QUERY
        SELECT 'blocker', object, format('It mentions %s.', substring(body FROM our_names)), 'cannot revert ' || object, '2BP01', remedy
        FROM pg_proc, lower(prosrc) body, pg_describe_object(tableoid, oid, 0) object
        WHERE oid >= 16384 AND body ~ our_names AND snowid_internal.is_users(tableoid, oid, pronamespace)
          AND (pronamespace = home AND (whole_schema OR table_names ?| regexp_split_to_array(body, '\W+'))
               OR oid IN (SELECT tgfoid FROM pg_trigger WHERE tgrelid IN (SELECT unnest(family))))
        ORDER BY object;
    IF EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace('cron') AND relname = 'job' AND relkind = 'r'
               AND has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')) THEN
        RETURN QUERY
            SELECT 'blocker', 'pg_cron job ' || jobid, format('It mentions %s.', substring(body FROM our_names)),
                   'cannot revert pg_cron job ' || jobid, '2BP01', 'Stop the job with cron.unschedule.'
            FROM cron.job, lower(command) body
            WHERE database = current_database() AND body ~ our_names AND table_names ?| regexp_split_to_array(body, '\W+');
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.revert_findings IS 'what uses snowid besides keys and generated times';

-- The time may lead the clock here, and by up to max_drift on any other server.
CREATE OR REPLACE FUNCTION snowid_internal.above_every_id(key snowid_internal.table_column) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    latest timestamptz := clock_timestamp() + coalesce((snowid_internal.status()).ahead, '0');
    forced text := 'ALTER TABLE ' || key.relid FROM pg_class WHERE oid = key.relid AND relforcerowsecurity;
    greatest_key bigint;
BEGIN
    EXECUTE coalesce(forced || ' NO FORCE ROW LEVEL SECURITY', '');
    EXECUTE format('SELECT max(%I) FROM %s', key.attname, key.relid) INTO greatest_key;
    EXECUTE coalesce(forced || ' FORCE ROW LEVEL SECURITY', '');
    latest := latest + current_setting('snowid.max_drift')::interval + '1 ms';
    RETURN 1 + greatest(greatest_key, max(snowid_internal.range_last(NULL, latest, snowid_internal.column_layout(relid, attname))))
           FROM unnest(snowid_internal.with_children(ARRAY[key]));
END
$$;
COMMENT ON FUNCTION snowid_internal.above_every_id IS 'a value above a column''s keys, and above any ID that it may yet be given';

-- A default runs with the rights of whoever writes, even through a view or a rule.
CREATE OR REPLACE FUNCTION snowid_internal.inserters_of(columns snowid_internal.table_column[]) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN (WITH RECURSIVE ways (rel, privilege) AS (
        SELECT relid::oid, 'INSERT' FROM unnest(columns)
        UNION
        SELECT rule.* FROM ways, snowid_internal.depending_on('pg_class'::regclass, rel), LATERAL (
            SELECT ev_class, CASE ev_type WHEN '2' THEN 'UPDATE' WHEN '4' THEN 'DELETE' ELSE 'INSERT' END
            FROM pg_rewrite WHERE (tableoid, oid) = (classid, objid) AND ev_class <> rel OFFSET 0) rule
    )
    SELECT string_agg(DISTINCT snowid_internal.grantee_name(grantee), ', ')
    FROM ways, LATERAL (SELECT coalesce(relacl, acldefault('r', relowner)) FROM pg_class WHERE oid = rel
                        UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = rel) lists (acl), aclexplode(acl)
    WHERE privilege_type = privilege);
END
$$;
COMMENT ON FUNCTION snowid_internal.inserters_of IS 'the roles that may make columns take their defaults';

-- Columns that refer to the key and make IDs too share its sequence.  With one of their own, a
-- row that was given no reference would get the key of an unrelated row.
CREATE OR REPLACE FUNCTION snowid_internal.revert_key(
    key snowid_internal.table_column, sharing snowid_internal.table_column[], user_path text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    first_value bigint := snowid_internal.above_every_id(key);
    rel record;
    seq text;
BEGIN
    SELECT relnamespace::regnamespace AS schema, relowner::regrole AS owner, relname INTO rel FROM pg_class WHERE oid = key.relid;
    -- It is named as a serial column's would be: cut to fit, and numbered if that name is taken.
    SELECT format('%s.%I', rel.schema, name) INTO seq
    FROM (SELECT generate_series(0, 1000000)) attempts (n), LATERAL (
        SELECT name FROM generate_series(63, 1, -1) length,
                         concat(left(rel.relname, length), '_', left(key.attname, length), '_seq', nullif(n, 0)) name
        WHERE name::name::text = name LIMIT 1) fitting
    WHERE to_regclass(format('%s.%I', rel.schema, name)) IS NULL AND to_regtype(format('%s.%I', rel.schema, name)) IS NULL
    LIMIT 1;

    RAISE NOTICE 'giving % (%) the sequence %', key.relid, quote_ident(key.attname), seq;
    PERFORM snowid_internal.execute_under(user_path, concat_ws('; ',
        format('CREATE SEQUENCE %s START %s', seq, first_value),
        format('ALTER SEQUENCE %s OWNER TO %s', seq, rel.owner),
        format('ALTER SEQUENCE %s OWNED BY %s.%I', seq, key.relid, key.attname),
        'GRANT USAGE ON SEQUENCE ' || seq || ' TO ' || snowid_internal.inserters_of(sharing),
        (SELECT string_agg(format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT pg_catalog.nextval(%L)', relid, attname, seq), '; ')
         FROM unnest(sharing))));

    IF EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = key.relid AND partattrs[0] = key.attnum AND partstrat = 'r') THEN
        RAISE WARNING 'all new rows of % will go to the partition for key %', key.relid, first_value
            USING HINT = 'Keep that partition, and stop whatever maintains the table''s partitions by the clock.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.revert_key IS 'gives a key a sequence in place of snowid_next';

CREATE OR REPLACE FUNCTION snowid_internal.revert_time(col snowid_internal.table_column, user_path text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    index regclass;
BEGIN
    RAISE NOTICE 'making % (%) an ordinary column with an index', col.relid, quote_ident(col.attname);
    PERFORM snowid_internal.execute_under(user_path, concat_ws('; ',
        format('ALTER TABLE %s ALTER %I DROP EXPRESSION', col.relid, col.attname),
        format('ALTER TABLE %s ALTER %I SET DEFAULT %s', col.relid, col.attname, snowid_internal.default_for_time(col)),
        (SELECT string_agg(format('CREATE INDEX ON %s (%I)', relid, attname), '; ')
         FROM unnest(snowid_internal.with_children(ARRAY[col]))
         WHERE (SELECT NOT relispartition AND relkind <> 'f' FROM pg_class WHERE oid = relid)
           AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = relid AND indkey[0] = attnum AND indisvalid AND indpred IS NULL))));

    FOR index IN
        SELECT indexrelid FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[1:])
        WHERE indrelid = col.relid AND col.attnum <> ALL (indkey) AND snowid_internal.column_layout(indrelid, attname) IS NOT NULL
    LOOP
        RAISE WARNING 'index % no longer serves queries on %', index, quote_ident(col.attname)
            USING HINT = 'If they need it, create one like it with the time in place of the key.';
    END LOOP;
EXCEPTION WHEN feature_not_supported THEN
    RAISE feature_not_supported USING
        MESSAGE = format('cannot revert column "%s" of table %s: %s', col.attname, col.relid, SQLERRM),
        HINT = 'If its partitions have partitions, update PostgreSQL to the latest minor release, or detach them meanwhile.';
END
$$;
COMMENT ON FUNCTION snowid_internal.revert_time IS 'makes a generated time an ordinary column, which the key no longer indexes';

CREATE OR REPLACE FUNCTION snowid_internal.revert_schema(home regnamespace, named regclass[], user_path text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET DateStyle = ISO SET IntervalStyle = postgres SET quote_all_identifiers = off SET jit = off
AS $$
DECLARE
    tables regclass[] := snowid_internal.tables_of(home, named);
    keys snowid_internal.table_column[];
    times snowid_internal.table_column[];
    changing snowid_internal.table_column[];
    locked snowid_internal.table_column[];
    steps snowid_internal.step[];
    step snowid_internal.step;
    col snowid_internal.table_column;
BEGIN
    PERFORM snowid_internal.mend_dependencies();
    -- The first look holds nobody up if it is refused, and the last sees what came while we waited.
    LOOP
        SELECT * INTO keys, times FROM snowid_internal.columns_to_revert(tables);
        changing := snowid_internal.making_ids(snowid_internal.with_children(keys)) || snowid_internal.with_children(times);
        steps := ARRAY(SELECT s FROM snowid_internal.revert_findings(tables, keys || changing, home, named IS NULL) s);
        PERFORM snowid_internal.refuse_if_blocked(steps);
        EXIT WHEN keys || times = locked;
        locked := keys || times;
        PERFORM snowid_internal.lock_tables_of(locked);
    END LOOP;

    -- Times first: a key's default may not change under one.
    PERFORM snowid_internal.revert_time(c, user_path) FROM unnest(times) c;
    PERFORM snowid_internal.mend_dependencies();
    FOREACH col IN ARRAY keys LOOP
        CONTINUE WHEN snowid_internal.making_ids(snowid_internal.with_children(ARRAY[col])) = '{}';
        PERFORM snowid_internal.revert_key(col, ARRAY(
            SELECT c FROM unnest(snowid_internal.making_ids(snowid_internal.key_holders(ARRAY[col]))) c WHERE c = ANY (changing)), user_path);
    END LOOP;
    FOREACH step IN ARRAY steps LOOP
        RAISE NOTICE 'running %', step.detail;
        PERFORM snowid_internal.execute_under(user_path, step.detail);
    END LOOP;
    IF keys <> '{}' THEN
        RAISE NOTICE 'new keys carry no time, so no query may read one from them';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.revert_schema IS 'the work of snowid_revert_schema';

CREATE OR REPLACE FUNCTION snowid_revert_schema(schema_name regnamespace, tables regclass[] DEFAULT NULL)
    RETURNS void LANGUAGE sql
    RETURN snowid_internal.revert_schema(schema_name, tables, pg_catalog.current_setting('search_path'));
COMMENT ON FUNCTION snowid_revert_schema(regnamespace, regclass[]) IS
    'moves a schema''s keys to sequences, and makes its generated times ordinary columns';
