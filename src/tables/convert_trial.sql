-- Whether definitions will still parse once columns are bigint: a view may pass a key to a
-- function that takes an integer.  Each is prepared as a query in which WITH clauses stand in
-- for the tables, so the trial writes nothing and blocks nobody.

-- Null where an object has nothing that could be tried.
CREATE OR REPLACE FUNCTION snowid_internal.trial_query(catalog regclass, object oid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    CASE catalog
    WHEN 'pg_class'::regclass THEN
        RETURN coalesce(rtrim(pg_get_viewdef(object), ';'), (
            SELECT format('SELECT %s FROM %s', concat_ws(', ', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid)),
                          indrelid::regclass)
            FROM pg_index WHERE indexrelid = object AND num_nonnulls(indexprs, indpred) > 0));
    WHEN 'pg_constraint'::regclass THEN
        RETURN (SELECT format('SELECT %s FROM %s', pg_get_expr(conbin, conrelid), conrelid::regclass)
                FROM pg_constraint WHERE oid = object AND contype = 'c' AND conislocal);
    WHEN 'pg_policy'::regclass THEN
        RETURN (SELECT format('SELECT %s FROM %s', concat_ws(', ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)),
                              polrelid::regclass)
                FROM pg_policy WHERE oid = object);
    WHEN 'pg_trigger'::regclass THEN
        RETURN (SELECT format('SELECT %s FROM %2$s old, %2$s new',
                              substring(pg_get_triggerdef(oid), ' WHEN (\(.*\)) EXECUTE FUNCTION '), tgrelid::regclass)
                FROM pg_trigger WHERE oid = object AND tgqual IS NOT NULL);
    WHEN 'pg_proc'::regclass THEN
        -- Only a body of one query, with its arguments as the columns of an outer one.
        RETURN (SELECT format('SELECT FROM (SELECT %s) %I, LATERAL (%s) body',
                              (SELECT string_agg(format('NULL::%s AS %I', type::regtype, name), ', ')
                               FROM unnest(coalesce(proallargtypes, proargtypes), proargnames) a (type, name) WHERE name <> ''),
                              proname,
                              regexp_replace(regexp_replace(pg_get_function_sqlbody(oid), '^RETURN', 'SELECT'),
                                             '^BEGIN ATOMIC|;\nEND$', '', 'g'))
                FROM pg_proc WHERE oid = object AND prosqlbody IS NOT NULL);
    ELSE
        RETURN NULL;
    END CASE;
END
$$;
COMMENT ON FUNCTION snowid_internal.trial_query IS 'a query with the expressions of an object';

-- The views among them follow all that they read.
CREATE OR REPLACE FUNCTION snowid_internal.trial_inputs(catalog regclass, object oid, depths jsonb) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE inputs AS (
            SELECT catalog::oid AS classid, object AS objid
            UNION
            SELECT input.* FROM inputs i, LATERAL (
                SELECT refclassid, refobjid
                FROM (SELECT i.classid, i.objid
                      UNION ALL SELECT tableoid, oid FROM pg_rewrite
                      WHERE i.classid = 'pg_class'::regclass AND ev_class = i.objid AND rulename = '_RETURN') part
                JOIN pg_depend USING (classid, objid)
                WHERE refclassid = 'pg_class'::regclass AND depths ? refobjid::text
                OFFSET 0
            ) input
        )
        SELECT objid FROM inputs WHERE (classid, objid) <> (catalog, object) ORDER BY depths -> objid::text);
END
$$;
COMMENT ON FUNCTION snowid_internal.trial_inputs IS 'the changing tables and views that an object reads';

-- The SQLSTATE and message of the query's error, or null.  "widened" has an entry "table.attnum" for each column.
CREATE OR REPLACE FUNCTION snowid_internal.trial_error(query text, inputs oid[], widened jsonb, user_path text)
    RETURNS text[] LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    input record;
BEGIN
    SELECT format('WITH %s SELECT FROM (%s) trial', string_agg(format('%I AS (%s)', relname, coalesce(
               rtrim(pg_get_viewdef(c.oid), ';'),
               (SELECT 'SELECT ' || string_agg(format('NULL::%s AS %I',
                           CASE WHEN widened ? (c.oid || '.' || attnum) THEN 'bigint' ELSE format_type(atttypid, atttypmod) END,
                           attname), ', ' ORDER BY attnum)
                FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped))), ', ' ORDER BY n), query)
    INTO query
    FROM unnest(inputs) WITH ORDINALITY i (rel, n) JOIN pg_class c ON c.oid = rel;

    -- Without its schema, a name means the stand-in.  Types and functions keep theirs.
    FOR input IN SELECT oid::regclass::text AS name, relname FROM pg_class WHERE oid = ANY (inputs) LOOP
        query := regexp_replace(query, '(?<=[ (])' || regexp_replace(input.name, '\W', '\\\&', 'g') || '(?![\w$"(])',
                                replace(quote_ident(input.relname), '\', '\\'), 'g');
    END LOOP;

    -- Without semicolons, no odd name can make that edit produce a second statement.
    PERFORM snowid_internal.execute_under(
        user_path, format('PREPARE snowid_trial AS %s; DEALLOCATE snowid_trial', replace(query, ';', ',')));
    RETURN NULL;
EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported OR data_exception THEN
    RETURN ARRAY[SQLSTATE, SQLERRM];
END
$$;
COMMENT ON FUNCTION snowid_internal.trial_error IS 'parses a query as if some columns were bigint';

CREATE OR REPLACE FUNCTION snowid_internal.schemas_of(user_path text) RETURNS name[]
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    PERFORM set_config('search_path', user_path, true);
    RETURN pg_catalog.current_schemas(true);
END
$$;
COMMENT ON FUNCTION snowid_internal.schemas_of IS 'the schemas that a search_path means';

CREATE OR REPLACE FUNCTION snowid_internal.trial_blockers(
    narrow snowid_internal.table_column[], dependents snowid_internal.dependent[], user_path text)
    RETURNS TABLE (object text, code text, message text, detail text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    widened jsonb := (SELECT jsonb_object_agg(relid::oid || '.' || attnum, true) FROM unnest(narrow));
    depths jsonb := (SELECT jsonb_object_agg(rel, depth) FROM (
        SELECT relid::oid, 0 FROM unnest(narrow)
        UNION SELECT objid, depth FROM unnest(dependents) WHERE classid = 'pg_class'::regclass AND objsubid = 0) r (rel, depth));
    visible name[] := snowid_internal.schemas_of(user_path);
    failed oid[] := '{}';
    o record;
    query text;
    inputs oid[];
    error text[];
    hidden regnamespace;
BEGIN
    code := '2BP01';
    FOR o IN
        SELECT classid, objid, 0 AS depth FROM snowid_internal.rebuilt_objects(narrow)
        UNION SELECT classid, objid, depth FROM unnest(dependents) WHERE objsubid = 0
        ORDER BY depth, classid, objid
    LOOP
        query := snowid_internal.trial_query(o.classid, o.objid);
        CONTINUE WHEN query IS NULL;
        object := pg_describe_object(o.classid, o.objid, 0);
        message := format('%s uses a column to widen, and cannot be made again', object);

        -- USING, NULLIF and IS DISTINCT FROM cannot name their operator's schema.  Off the
        -- search_path, citext's = would silently become text's.
        SELECT oprnamespace INTO hidden
        FROM (SELECT o.classid, o.objid UNION ALL SELECT tableoid, oid FROM pg_rewrite
              WHERE o.classid = 'pg_class'::regclass AND ev_class = o.objid) part
        JOIN pg_depend USING (classid, objid)
        JOIN pg_operator op ON refclassid = op.tableoid AND refobjid = op.oid
        JOIN pg_namespace n ON n.oid = oprnamespace
        WHERE oprname = '=' AND nspname <> ALL (visible)
          AND query ~ 'USING \(|NULLIF\(|IS DISTINCT FROM|CASE [^\n]';
        IF FOUND THEN
            detail := format('It may compare with an operator of schema %s without naming it.', hidden);
            hint := format('Add schema %s to search_path.', hidden);
            RETURN NEXT;
        END IF;

        inputs := snowid_internal.trial_inputs(o.classid, o.objid, depths);
        CONTINUE WHEN inputs = '{}' OR inputs && failed;
        error := snowid_internal.trial_error(query, inputs, widened, user_path);

        -- Stand-ins lack such things as primary keys.  So an error counts only if it is about
        -- finding a function or matching types, and bigint caused it.
        CONTINUE WHEN error IS NULL OR error[1] NOT IN ('42883', '42725', '42804');
        IF error IS DISTINCT FROM snowid_internal.trial_error(query, inputs, '{}', user_path) THEN
            failed := failed || o.objid;
            detail := format('With bigint columns, %s.', error[2]);
            hint := 'Add a bigint version of the function, or drop what calls it, convert, and create that again.';
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.trial_blockers IS 'the definitions that would fail, or change their meaning';
