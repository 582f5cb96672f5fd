-- What may hold a key although no foreign key says so, to judge by its name.

CREATE OR REPLACE FUNCTION snowid_internal.snake_case(name text) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT lower(regexp_replace(name, '([[:lower:][:digit:]])([[:upper:]])|\W+', '\1_\2', 'g'));
$$;
COMMENT ON FUNCTION snowid_internal.snake_case IS 'a name in lower case, with _ between its words';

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

-- For the table "shop_categories": shop_categories_id, shop_category_id, shop_categoryid and
-- shop_category.  If it has a key, also category_id, and the names of the columns that refer to it.
-- Each name leads to its table if that has a key, and stands again after its schema's OID.
CREATE OR REPLACE FUNCTION snowid_internal.key_names(
    keys snowid_internal.table_column[], holders snowid_internal.table_column[], schemas oid[] DEFAULT '{}') RETURNS jsonb
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH tables AS MATERIALIZED (
        SELECT oid::regclass AS rel, relnamespace, snowid_internal.snake_case(relname) AS words,
               oid IN (SELECT relid FROM unnest(keys)) AS has_key
        FROM pg_class WHERE oid IN (SELECT relid FROM unnest(keys))
                         OR relnamespace = ANY (schemas) AND relkind IN ('r', 'p') AND NOT relispartition
    )
    SELECT coalesce(jsonb_object_agg(place || name, target ORDER BY weight), '{}')
    FROM (SELECT snowid_internal.snake_case(attname), (SELECT relnamespace FROM pg_class WHERE oid = relid), 'a converted key', 1
          FROM unnest(holders)
          UNION
          SELECT stem || ending, relnamespace, CASE WHEN has_key THEN rel::text ELSE '' END,
                 CASE WHEN t <> words THEN 0 WHEN has_key THEN 2 ELSE 0.5 END
          FROM tables, unnest(ARRAY[words, CASE WHEN has_key THEN substring(words FROM '_([^_]+)$') END]) t,
               unnest(ARRAY[t, regexp_replace(t, 's$', ''), regexp_replace(t, 'es$', ''), regexp_replace(t, 'ies$', 'y')]) stem,
               unnest(ARRAY['_id', 'id', '']) ending
          WHERE t IS NOT NULL AND (ending <> '' OR stem !~ 's$' AND t = words)) names (name, schema, target, weight),
         unnest(ARRAY[schema || ' ', CASE WHEN target <> '' THEN '' END]) place
    WHERE name <> 'id' AND place IS NOT NULL;
$$;
COMMENT ON FUNCTION snowid_internal.key_names IS 'the names that a reference might have, to a key or to any table of some schemas';

-- Any first words may be left off, so that p_user_id and oldUserIds are like user_id.  But sort_order
-- and lock_version refer to no order or version.
CREATE OR REPLACE FUNCTION snowid_internal.named_like(name text, names jsonb, place text DEFAULT '') RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    name := regexp_replace(snowid_internal.snake_case(name), 'ids$', 'id');
    WHILE NOT names ? (place || name) AND name ~ '_' AND name !~ '^(sort|display|lock)_[^_]*$' LOOP
        name := substr(name, strpos(name, '_') + 1);
    END LOOP;
    RETURN names ->> (place || name);
END
$$;
COMMENT ON FUNCTION snowid_internal.named_like IS 'what a name leads to, if it ends in one of some names';

-- A name such as author_id does not say which table it means.  It counts if the whole schema is
-- converted, or if another column shows that a key is referred to without foreign keys.
CREATE OR REPLACE FUNCTION snowid_internal.lookalikes(
    keys snowid_internal.table_column[], holders snowid_internal.table_column[], whole_schema boolean)
    RETURNS TABLE (col snowid_internal.table_column, target text, is_widenable boolean)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH narrow AS MATERIALIZED (
        SELECT attrelid, attnum, attname, relnamespace, attlen < 0 AS is_array, relkind IN ('r', 'p') AS in_table,
               relnamespace IN (SELECT (SELECT relnamespace FROM pg_class WHERE oid = relid) FROM unnest(keys)) AS is_near
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE CASE WHEN relkind IN ('r', 'p', 'f', 'c') AND c.oid >= 16384 AND attnum > 0 AND attinhcount = 0
                        AND atttypid IN (SELECT unnest(snowid_internal.narrow_types()))
                        AND (attrelid, attnum) NOT IN (SELECT relid::oid, attnum FROM unnest(holders))
                   THEN NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
                        AND attidentity = '' AND (NOT atthasdef OR snowid_internal.counts_up(attrelid, attnum) IS NOT TRUE)
                        AND snowid_internal.is_users(c.tableoid, c.oid, relnamespace) END
    ), names (names) AS MATERIALIZED (
        SELECT snowid_internal.key_names(keys, holders, ARRAY(SELECT DISTINCT relnamespace FROM narrow))
    ), named AS (
        SELECT narrow.*, words,
               coalesce(CASE WHEN words = 'parent_id' AND attrelid IN (SELECT relid FROM unnest(keys)) THEN attrelid::regclass::text END,
                        snowid_internal.named_like(attname, (TABLE names), relnamespace || ' '),
                        snowid_internal.named_like(attname, (TABLE names))) AS target
        FROM narrow, snowid_internal.snake_case(attname) words
    )
    SELECT (attrelid, attnum, attname)::snowid_internal.table_column, coalesce(target, 'some key'), in_table AND NOT is_array
    FROM named
    WHERE target <> ''
       OR target IS NULL AND is_near
          AND (is_array OR words ~ '._id$|ed_(by|to|from)$' AND (whole_schema OR EXISTS (SELECT FROM named WHERE target <> '')))
    ORDER BY attrelid, attnum;
$$;
COMMENT ON FUNCTION snowid_internal.lookalikes IS 'narrow columns without a foreign key that may hold keys';
