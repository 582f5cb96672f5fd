-- Finding the partitions that a table lacks.

CREATE OR REPLACE FUNCTION snowid_internal.gaps_with_rows(
    parent regclass, layout snowid_layout, step interval, gaps int8multirange)
    RETURNS SETOF int8range LANGUAGE plpgsql ROWS 10 SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    fallback regclass := snowid_internal.default_partition(parent);
    key name := snowid_internal.partition_key(parent);
    gap int8range;
    stray bigint;
BEGIN
    WHILE fallback IS NOT NULL AND NOT isempty(gaps) LOOP
        SELECT unnest(gaps) INTO gap;
        EXECUTE format('SELECT min(%I) FROM %s WHERE %s', key, fallback, snowid_internal.in_keys(key, gap))
        INTO stray;
        IF stray IS NOT NULL THEN
            SELECT gap * snowid_internal.span_keys(span, layout) INTO STRICT gap
            FROM snowid_internal.bound_time(stray, layout) t, snowid_internal.steps(step, t, t) span;
            RETURN NEXT gap;
        END IF;
        gaps := gaps * multirange(int8range(upper(gap), NULL));
    END LOOP;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'could not look for rows of past steps in %: %', fallback, SQLERRM;
END
$$;
COMMENT ON FUNCTION snowid_internal.gaps_with_rows IS
    'of some bounded ranges of keys, cut into steps, the pieces that have rows in the default partition';

CREATE OR REPLACE FUNCTION snowid_internal.missing_partitions(
    parent regclass, layout snowid_layout, step interval,
    cutoff timestamptz, since timestamptz, now timestamptz, until timestamptz)
    RETURNS int8range[] LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    -- Each new partition holds several locks until commit.
    most_past CONSTANT integer := 1000;
    start timestamptz := least(now, greatest(coalesce(since, now), cutoff, snowid_internal.bound_time(0, layout)));
    now_key bigint := snowid_internal.range_first(now, layout);
    free int8multirange;
    first_sure_key bigint;
    keys int8range;
    wanted int8range[] := '{}';
BEGIN
    SELECT '{(,)}' - coalesce(range_agg(p.keys), '{}') INTO free
    FROM snowid_internal.partition_bounds(parent, layout) p;

    FOR keys IN
        SELECT piece
        FROM snowid_internal.steps(step, start, until) span,
             unnest(free * multirange(snowid_internal.span_keys(span, layout))) piece
        WHERE upper_inf(piece) OR snowid_internal.bound_time(upper(piece), layout) > start
    LOOP
        wanted := wanted || keys;
        IF cardinality(wanted) > most_past AND upper(keys) <= now_key THEN
            RAISE program_limit_exceeded USING
                MESSAGE = format('cannot make more than %s past partitions in one run', most_past),
                HINT = 'Give a longer step, or start with a later "since" and go further back in each run.';
        END IF;
    END LOOP;

    -- Rows that came while nothing ran get their partitions too, unless those would expire at once.
    -- Keys below every partition whose time is sure stay put: they may be from before a conversion.
    SELECT lower(p.keys) INTO first_sure_key
    FROM (SELECT * FROM snowid_internal.partition_bounds(parent, layout) b ORDER BY b.keys OFFSET 0) p
    WHERE snowid_internal.time_doubt(p.partition, p.keys, layout, step, 'infinity') IS NULL LIMIT 1;

    RETURN ARRAY(
        SELECT unnest(wanted) AS piece
        UNION ALL
        SELECT piece
        FROM snowid_internal.gaps_with_rows(parent, layout, step,
                 free * multirange(int8range(least(first_sure_key, now_key), now_key))
                 - int8multirange(VARIADIC wanted)) piece
        WHERE cutoff IS NULL OR snowid_internal.bound_time(upper(piece), layout) > cutoff
        ORDER BY piece);
END
$$;
COMMENT ON FUNCTION snowid_internal.missing_partitions IS 'the keys of the partitions to make, in order';
