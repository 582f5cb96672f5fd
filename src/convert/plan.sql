-- The order of a conversion's steps.

-- Besides the public kinds, a "notice" only has a message.  The settings make
-- definitions read back as they were; compiling catalog queries would not pay.
CREATE OR REPLACE FUNCTION snowid_internal.conversion_plan(
    keys snowid_internal.table_column[], layout snowid_layout, whole_schema regnamespace,
    user_path text, will_run boolean)
    RETURNS TABLE (kind text, object text, detail text, message text, code text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
    SET quote_all_identifiers = off SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    holders snowid_internal.table_column[] := snowid_internal.key_holders(keys);
    narrow snowid_internal.table_column[] := snowid_internal.narrow_among(holders);
    -- A converted column may rightly hold keys from a server whose clock is ahead, so is not checked.
    pending snowid_internal.table_column[] := ARRAY(
        SELECT k FROM unnest(keys) k
        WHERE EXISTS (SELECT FROM unnest(snowid_internal.with_children(ARRAY[k])) c
                      WHERE snowid_internal.column_layout(c.relid, c.attname)::text IS DISTINCT FROM layout::text)
           OR (relid, attname) IN (SELECT owning_table, owning_column FROM snowid_internal.key_sequences(keys)
                                   WHERE lacks_flag AND kept_because IS NULL));
    dependents snowid_internal.dependent[] := snowid_internal.dependents(narrow);
BEGIN
    RETURN QUERY
        SELECT 'blocker', object, detail, message, code, hint FROM (
            SELECT * FROM snowid_internal.table_blockers(snowid_internal.with_children(keys) || narrow)
            UNION ALL SELECT * FROM snowid_internal.column_blockers(narrow)
            UNION ALL SELECT * FROM snowid_internal.dependent_blockers(dependents)
            UNION ALL SELECT * FROM snowid_internal.operator_blockers(narrow, dependents, user_path)
            UNION ALL SELECT * FROM snowid_internal.identity_blockers(pending)
            UNION ALL SELECT * FROM snowid_internal.value_blockers(pending, layout, will_run)
        ) blockers;

    RETURN QUERY
        SELECT 'notice', NULL, NULL, format('the default of %s (%I) is already %s', relid, attname,
                                            snowid_internal.default_for(layout)), NULL, NULL
        FROM (SELECT * FROM unnest(keys) EXCEPT SELECT * FROM unnest(pending) ORDER BY 1, 2) converted;

    RETURN QUERY
        SELECT CASE WHEN statement IS NULL THEN 'notice' ELSE 'statement' END, object, statement, message, NULL, NULL
        FROM (
            SELECT 1, * FROM snowid_internal.drop_steps(dependents) WITH ORDINALITY
            UNION ALL SELECT 2, * FROM snowid_internal.default_steps(pending, layout) WITH ORDINALITY
            UNION ALL SELECT 3, * FROM snowid_internal.widen_steps(narrow) WITH ORDINALITY
            UNION ALL SELECT 4, * FROM snowid_internal.rebuilt_steps(narrow) WITH ORDINALITY
            UNION ALL SELECT 5, * FROM snowid_internal.create_steps(dependents) WITH ORDINALITY
            UNION ALL SELECT 6, * FROM snowid_internal.refresh_steps(narrow, dependents) WITH ORDINALITY
        ) steps (phase, object, statement, message, n)
        ORDER BY phase, n;

    RETURN QUERY
        SELECT 'suspect', object, detail, NULL, NULL, NULL
        FROM snowid_internal.suspects(keys, holders, pending, dependents, whole_schema);

    -- A conversion that got this far has no need of the guess.
    RETURN QUERY
        SELECT 'suspect', object, detail, NULL, NULL, NULL
        FROM snowid_internal.lock_suspects(keys, narrow, dependents) WHERE NOT will_run;

    kind := 'notice';
    IF EXISTS (SELECT FROM unnest(pending) WHERE snowid_internal.counts_up(relid, attnum)
                                             AND NOT snowid_internal.uses_pgedge(relid, attnum)) THEN
        message := 'old keys carry no time: snowid_time puts them at the layout''s epoch';
        RETURN NEXT;
    END IF;
    IF cardinality(narrow) > 0 THEN
        message := 'recycle connection pools after commit: prepared statements expect the old column types';
        RETURN NEXT;
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.conversion_plan IS
    'the blockers, then the statements, then the suspects of converting keys';

-- Last, since a materialized view may call a function that reads any other dependent.
CREATE OR REPLACE FUNCTION snowid_internal.refresh_steps(
    narrow snowid_internal.table_column[], dependents snowid_internal.dependent[])
    RETURNS TABLE (object text, statement text, message text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT pg_describe_object('pg_class'::regclass, rel, 0), statement, message
    FROM (
        -- Widening discards a column's statistics.  Partitions are analyzed with their parent.
        SELECT DISTINCT 0, relid, 1, format('ANALYZE %s', relid), NULL
        FROM unnest(narrow) JOIN pg_class c ON c.oid = relid
        WHERE NOT relispartition AND relkind <> 'f'
        UNION ALL
        SELECT depth, c.oid::regclass, step.*
        FROM unnest(dependents) JOIN pg_class c ON classid = 'pg_class'::regclass AND c.oid = objid,
             LATERAL (VALUES (1, format('REFRESH MATERIALIZED VIEW %s', c.oid::regclass),
                              format('refreshing materialized view %s', c.oid::regclass)),
                             (2, format('ANALYZE %s', c.oid::regclass), NULL)) step
        WHERE relkind = 'm' AND relispopulated
    ) steps (depth, rel, n, statement, message)
    ORDER BY depth, rel, n;
$$;
COMMENT ON FUNCTION snowid_internal.refresh_steps IS
    'the statements that bring back statistics and the rows of materialized views';
