-- Making the planner load the library for a table with a generated time; see new_columns.c.

-- The expression names both columns, so that it is dropped with either.  Its value does
-- not matter, and the default layout can read any layout's IDs without an error.
CREATE OR REPLACE FUNCTION snowid_internal.add_time_statistics(
    table_name regclass, key_column smallint, time_column smallint)
    RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    place regnamespace := relnamespace FROM pg_class WHERE oid = table_name;
    ours regnamespace := extnamespace FROM pg_extension WHERE extname = 'snowid';
    key_name name := attname FROM pg_attribute WHERE attrelid = table_name AND attnum = key_column;
    time_name name := attname FROM pg_attribute WHERE attrelid = table_name AND attnum = time_column;
    stem text := relname || '_' || time_name FROM pg_class WHERE oid = table_name;
    chosen name := 'snowid_' || stem;
    attempt int := 1;
    statement text;
BEGIN
    IF EXISTS (SELECT FROM pg_statistic_ext
               WHERE stxrelid = table_name AND pg_get_statisticsobjdef(oid) LIKE '%snowid\_time(%') THEN
        RETURN;
    END IF;

    WHILE EXISTS (SELECT FROM pg_statistic_ext WHERE stxnamespace = place AND stxname = chosen) LOOP
        attempt := attempt + 1;
        chosen := format('snowid%s_%s', attempt, stem);
    END LOOP;
    statement := format(
        $f$CREATE STATISTICS %s.%I ON (%s.snowid_time(%I::bigint, 'default'::%3$s.snowid_layout) = %5$I) FROM %s$f$,
        place, chosen, ours, key_name, time_name, table_name);

    -- By the commit, the role may no longer be the one that made the column.
    IF pg_has_role(relowner, 'USAGE') AND has_schema_privilege(place, 'CREATE')
       AND has_schema_privilege(place, 'USAGE') AND has_schema_privilege(ours, 'USAGE')
       FROM pg_class WHERE oid = table_name THEN
        EXECUTE statement;
    ELSE
        RAISE WARNING USING
            ERRCODE = 'insufficient_privilege',
            MESSAGE = format('permission denied to add statistics for the generated time of %s', table_name),
            DETAIL = 'Queries on it use the key only in connections that have loaded snowid.',
            HINT = format('Preload snowid, or have a role that may do so run: %s', statement);
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.add_time_statistics IS
    'adds the statistics object that makes the planner load snowid for a table';
