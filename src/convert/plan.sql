-- The order of a conversion's steps.

-- The settings make definitions read back as they were; compiling catalog queries would not pay.
CREATE OR REPLACE FUNCTION snowid_internal.conversion_plan(chosen snowid_internal.conversion, will_run boolean)
    RETURNS SETOF snowid_internal.step
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
    SET quote_all_identifiers = off SET jit = off
AS $$
DECLARE
    keys snowid_internal.table_column[] := chosen.keys;
    holders snowid_internal.table_column[] := snowid_internal.key_holders(keys || chosen.also_widened);
    narrow snowid_internal.table_column[] := snowid_internal.narrow_among(holders);
    -- A converted column may rightly hold keys from a server whose clock is ahead, so is not checked.
    pending snowid_internal.table_column[] := ARRAY(
        SELECT k FROM unnest(keys) k
        WHERE EXISTS (SELECT FROM unnest(snowid_internal.with_children(ARRAY[k])) c
                      WHERE snowid_internal.column_layout(c.relid, c.attname)::text IS DISTINCT FROM chosen.layout::text)
           OR (relid, attname) IN (SELECT owning_table, owning_column FROM snowid_internal.key_sequences(keys)
                                   WHERE lacks_flag AND kept_because IS NULL));
    dependents snowid_internal.dependent[] := snowid_internal.dependents(narrow);
    findings snowid_internal.step[] := ARRAY(
        SELECT f::snowid_internal.step FROM (
            SELECT * FROM snowid_internal.value_findings(pending, chosen.layout, will_run)
            UNION ALL SELECT * FROM snowid_internal.layout_findings(snowid_internal.key_holders(pending), chosen)) f)
        || chosen.findings;
BEGIN
    RETURN QUERY
        SELECT 'blocker', object, detail, message, code, hint FROM (
            SELECT * FROM snowid_internal.table_blockers(snowid_internal.with_children(keys) || narrow)
            UNION ALL SELECT * FROM snowid_internal.column_blockers(narrow)
            UNION ALL SELECT * FROM snowid_internal.trigger_blockers(narrow)
            UNION ALL SELECT * FROM snowid_internal.dependent_blockers(dependents)
            UNION ALL SELECT * FROM snowid_internal.operator_blockers(narrow, dependents, chosen.user_path)
            UNION ALL SELECT * FROM snowid_internal.identity_blockers(pending)
        ) blockers
        UNION ALL SELECT * FROM unnest(findings) WHERE kind = 'blocker';

    RETURN QUERY
        SELECT CASE WHEN statement IS NULL THEN 'notice' ELSE 'statement' END, object, statement, message, NULL, NULL
        FROM (
            SELECT 0, NULL, NULL, format('the default of %s (%I) is already %s', relid, attname,
                                         snowid_internal.default_for(chosen.layout)), relid::bigint
            FROM (SELECT * FROM unnest(keys) EXCEPT SELECT * FROM unnest(pending)) converted
            UNION ALL SELECT 1, * FROM snowid_internal.drop_steps(dependents) WITH ORDINALITY
            UNION ALL SELECT 2, * FROM snowid_internal.default_steps(pending, chosen.layout) WITH ORDINALITY
            UNION ALL SELECT 3, * FROM snowid_internal.widen_steps(narrow) WITH ORDINALITY
            UNION ALL SELECT 4, * FROM snowid_internal.rebuilt_steps(narrow) WITH ORDINALITY
            UNION ALL SELECT 5, * FROM snowid_internal.create_steps(dependents) WITH ORDINALITY
            UNION ALL SELECT 6, * FROM snowid_internal.refresh_steps(narrow, dependents) WITH ORDINALITY
        ) steps (phase, object, statement, message, n)
        ORDER BY phase, n;

    RETURN QUERY
        SELECT * FROM unnest(findings) WHERE kind = 'suspect'
        UNION ALL
        SELECT 'suspect', object, detail, NULL, NULL, NULL FROM (
            SELECT * FROM snowid_internal.suspects(keys, holders, pending, dependents) WHERE keys <> '{}'
            -- A conversion that got this far has no need of the guess.
            UNION ALL SELECT * FROM snowid_internal.lock_suspects(keys, narrow, dependents) WHERE NOT will_run
        ) suspects;

    RETURN QUERY
        SELECT 'notice', NULL, NULL, message, NULL, NULL FROM (VALUES
            ('found no key to convert', keys = '{}'),
            ('old keys carry no time, so keep any column that says when their rows were made',
             EXISTS (SELECT FROM unnest(pending)
                     WHERE snowid_internal.counts_up(relid, attnum) AND NOT snowid_internal.uses_pgedge(relid, attnum))),
            ('recycle connection pools after commit: prepared statements expect the old column types', narrow <> '{}')
        ) notices (message, applies)
        WHERE applies;
END
$$;
COMMENT ON FUNCTION snowid_internal.conversion_plan IS
    'the blockers, then the statements, then the suspects of a conversion';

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
