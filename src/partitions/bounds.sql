-- Reading a table's partitions as spans of keys and of time.

CREATE OR REPLACE FUNCTION snowid_internal.bound_time(bound bigint, layout snowid_layout)
    RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN bound OPERATOR(pg_catalog.<) 0 THEN '-infinity'
                WHEN bound OPERATOR(pg_catalog.>) snowid_internal.range_last(NULL, 'infinity', layout)
                    THEN 'infinity'
                ELSE snowid_time(bound, layout) END;
COMMENT ON FUNCTION snowid_internal.bound_time IS 'a bound''s time, which is infinite outside the layout';

CREATE OR REPLACE FUNCTION snowid_internal.span_keys(span tstzrange, layout snowid_layout)
    RETURNS int8range LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    -- range_first gives this for any time past the layout's end.
    last_id bigint := snowid_internal.range_first('infinity', layout);
    first_key bigint := snowid_internal.range_first(lower(span), layout);
    end_key bigint := snowid_internal.range_first(upper(span), layout);
BEGIN
    RETURN CASE first_key WHEN last_id THEN 'empty' ELSE int8range(first_key, nullif(end_key, last_id)) END;
END
$$;
COMMENT ON FUNCTION snowid_internal.span_keys IS
    'the keys of a span of time, with no upper bound if the layout ends in it';

CREATE OR REPLACE FUNCTION snowid_internal.partition_key(parent regclass) RETURNS name
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    key name;
BEGIN
    SELECT attname INTO key
    FROM pg_partitioned_table
    JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0]
    JOIN pg_opclass o ON o.oid = partclass[0]
    WHERE partrelid = parent AND partstrat = 'r' AND partnatts = 1
      AND opcname = 'int8_ops' AND opcnamespace = 'pg_catalog'::regnamespace;

    IF NOT FOUND THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is not partitioned by range on one bigint column', parent),
            HINT = 'Name a table that was created with PARTITION BY RANGE on its column of IDs.';
    END IF;
    RETURN key;
END
$$;
COMMENT ON FUNCTION snowid_internal.partition_key IS 'the column of IDs that partitions a table';

CREATE OR REPLACE FUNCTION snowid_internal.partition_layout(parent regclass) RETURNS snowid_layout
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    key name := snowid_internal.partition_key(parent);
    layout text := snowid_internal.column_layout(parent, key, or_source => true);
BEGIN
    IF layout IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot tell the layout of column "%s" of table %s', key, parent),
            HINT = 'Set the column''s default to snowid_next(), with its layout as a constant.';
    END IF;
    RETURN layout;
END
$$;
COMMENT ON FUNCTION snowid_internal.partition_layout IS 'the layout of the column that partitions a table';

-- A bound reads FOR VALUES FROM ('1') TO (MAXVALUE).  Without a relation,
-- pg_get_expr locks no partition.
CREATE OR REPLACE FUNCTION snowid_internal.partition_bounds(parent regclass, layout snowid_layout)
    RETURNS TABLE (partition regclass, keys int8range, from_ts timestamptz, to_ts timestamptz)
    LANGUAGE sql STABLE ROWS 100 SET search_path = pg_catalog, pg_temp
AS $$
    WITH bounds AS MATERIALIZED (
        SELECT inhrelid, words[1] = 'FOR' AS is_range,
               nullif(words[4], 'MINVALUE')::bigint AS low, nullif(words[6], 'MAXVALUE')::bigint AS high
        FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid,
             string_to_array(translate(pg_get_expr(relpartbound, 0), '()''', ''), ' ') words
        WHERE inhparent = parent
    )
    SELECT inhrelid, int8range(low, high), coalesce(snowid_internal.bound_time(low, layout), '-infinity'),
           coalesce(snowid_internal.bound_time(high, layout), 'infinity')
    FROM bounds WHERE is_range
    UNION ALL SELECT inhrelid, NULL, NULL, NULL FROM bounds WHERE NOT is_range;
$$;
COMMENT ON FUNCTION snowid_internal.partition_bounds IS
    'the keys and times of each partition, which are NULL for the default one';

CREATE OR REPLACE FUNCTION snowid_internal.default_partition(parent regclass) RETURNS regclass
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT nullif(partdefid, 0) FROM pg_partitioned_table WHERE partrelid = parent;
$$;
COMMENT ON FUNCTION snowid_internal.default_partition IS 'a table''s default partition, or NULL';

CREATE OR REPLACE FUNCTION snowid_partitions(table_name regclass)
    RETURNS TABLE (partition regclass, from_ts timestamptz, to_ts timestamptz)
    LANGUAGE plpgsql STABLE STRICT ROWS 100 SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    key record;
BEGIN
    SELECT snowid_internal.partition_layout(table_name) AS layout INTO key;
    RETURN QUERY SELECT p.partition, p.from_ts, p.to_ts
                 FROM snowid_internal.partition_bounds(table_name, key.layout) p ORDER BY p.keys;
END
$$;
COMMENT ON FUNCTION snowid_partitions(regclass) IS 'the bounds of a table''s partitions, as times';
