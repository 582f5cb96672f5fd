-- The objects that keep a column's type from changing: dropping them, and making them again.

CREATE OR REPLACE FUNCTION snowid_internal.extension_of(catalog regclass, object oid) RETURNS name
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
    WHERE classid = catalog AND objid = object AND deptype = 'e';
$$;
COMMENT ON FUNCTION snowid_internal.extension_of IS 'the extension that an object is a member of';

-- pg_depend names the parts of objects: a view's rule or column, a generated column's
-- expression.  A partition's copy of a trigger has no row, since it follows its parent's.
CREATE OR REPLACE FUNCTION snowid_internal.whole_object(
    INOUT classid oid, INOUT objid oid, INOUT objsubid integer)
    RETURNS SETOF record LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    whole record;
BEGIN
    CASE classid
    WHEN 'pg_rewrite'::regclass THEN
        SELECT ev_class AS rel, 0 AS num INTO whole FROM pg_rewrite WHERE oid = objid AND rulename = '_RETURN';
    WHEN 'pg_class'::regclass THEN
        SELECT oid AS rel, 0 AS num INTO whole FROM pg_class WHERE oid = objid AND relkind IN ('v', 'm');
    WHEN 'pg_attrdef'::regclass THEN
        SELECT adrelid AS rel, adnum::integer AS num INTO whole
        FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
        WHERE d.oid = objid AND attgenerated <> '';
    WHEN 'pg_trigger'::regclass THEN
        IF (SELECT tgparentid <> 0 FROM pg_trigger WHERE oid = objid) THEN
            RETURN;
        END IF;
    ELSE
    END CASE;

    IF FOUND THEN
        classid := 'pg_class'::regclass;
        objid := whole.rel;
        objsubid := whole.num;
    END IF;
    RETURN NEXT;
END
$$;
COMMENT ON FUNCTION snowid_internal.whole_object IS 'the object that a row of pg_depend speaks of';

CREATE OR REPLACE FUNCTION snowid_internal.row_types(narrow snowid_internal.table_column[])
    RETURNS SETOF oid LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
AS $$
    WITH RECURSIVE types (type) AS (
        SELECT (SELECT reltype FROM pg_class WHERE oid = relid) FROM unnest(narrow)
        UNION
        SELECT CASE classid
               WHEN 'pg_type'::regclass THEN objid
               WHEN 'pg_class'::regclass THEN (SELECT reltype FROM pg_class WHERE oid = objid AND relkind IN ('c', 'v', 'f')) END
        FROM types, snowid_internal.depending_on('pg_type'::regclass, type)
    )
    TABLE types;
$$;
COMMENT ON FUNCTION snowid_internal.row_types IS 'the row types of the columns'' tables, and the types that contain one';

CREATE OR REPLACE FUNCTION snowid_internal.direct_dependents(narrow snowid_internal.table_column[])
    RETURNS TABLE (classid oid, objid oid, objsubid integer)
    LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
AS $$
    -- ALTER TABLE sees to constraints, indexes, sequences and the column's own default.
    SELECT o.*
    FROM unnest(narrow), snowid_internal.depending_on('pg_class'::regclass, relid, attnum) d,
         snowid_internal.whole_object(d.classid, d.objid, d.objsubid) o
    WHERE d.classid <> 'pg_constraint'::regclass AND (d.classid, d.objsubid) <> ('pg_class'::regclass, 0)
      AND o.classid <> 'pg_attrdef'::regclass AND (o.objid, o.objsubid) <> (relid, attnum)
    UNION
    -- It cannot convert stored rows of the table's type.
    SELECT o.*
    FROM snowid_internal.row_types(narrow) type, snowid_internal.depending_on('pg_type'::regclass, type) d,
         snowid_internal.whole_object(d.classid, d.objid, d.objsubid) o
    WHERE d.classid = 'pg_class'::regclass AND d.objsubid > 0
      AND (SELECT relkind IN ('r', 'p', 'm') FROM pg_class WHERE oid = d.objid);
$$;
COMMENT ON FUNCTION snowid_internal.direct_dependents IS 'what keeps columns from changing type';

CREATE OR REPLACE FUNCTION snowid_internal.users_of(catalog regclass, object oid)
    RETURNS TABLE (classid oid, objid oid, objsubid integer)
    LANGUAGE plpgsql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN QUERY
        SELECT o.*
        FROM snowid_internal.parts_of(catalog, object) part, snowid_internal.depending_on(part.classid, part.objid) d,
             snowid_internal.whole_object(d.classid, d.objid, d.objsubid) o
        WHERE d.deptype <> 'i' AND (o.classid, o.objid) <> (catalog, object);
END
$$;
COMMENT ON FUNCTION snowid_internal.users_of IS 'what keeps an object from being dropped';

-- An object's depth is its longest chain of uses from a column, so it is deeper than all that it uses.
CREATE OR REPLACE FUNCTION snowid_internal.dependents(narrow snowid_internal.table_column[])
    RETURNS snowid_internal.dependent[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH RECURSIVE uses (used_class, used_id, classid, objid, objsubid) AS (
        SELECT 0::oid, 0::oid, * FROM snowid_internal.direct_dependents(narrow)
        UNION
        SELECT classid, objid, next.* FROM uses, snowid_internal.users_of(classid, objid) next (class, id, part)
        WHERE objsubid = 0
    ), deepest (depth) AS (
        -- A chain that is longer than this has gone round a circle, and gets no depth.
        SELECT count(DISTINCT (used_class, used_id)) FROM uses
    ), chains AS (
        SELECT classid, objid, objsubid, 1 AS depth FROM uses WHERE used_id = 0
        UNION
        SELECT u.classid, u.objid, u.objsubid, depth + 1
        FROM chains c JOIN uses u ON used_class = c.classid AND used_id = c.objid
        WHERE depth <= 2 * (TABLE deepest)
    )
    SELECT ARRAY(
        SELECT (classid, objid, objsubid,
                CASE WHEN max(depth) <= (TABLE deepest) THEN max(depth) END)::snowid_internal.dependent
        FROM chains GROUP BY classid, objid, objsubid ORDER BY max(depth), classid, objid, objsubid);
$$;
COMMENT ON FUNCTION snowid_internal.dependents IS
    'what must be dropped before columns can change type, in the order to make it again';

CREATE OR REPLACE FUNCTION snowid_internal.parts_of(catalog regclass, object oid)
    RETURNS TABLE (classid oid, objid oid)
    LANGUAGE sql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp
AS $$
    WITH RECURSIVE parts AS (
        SELECT catalog::oid AS classid, object AS objid
        UNION
        SELECT d.classid, d.objid FROM parts p, snowid_internal.depending_on(p.classid, p.objid) d
        WHERE deptype = 'i' AND d.classid IN ('pg_type'::regclass, 'pg_constraint'::regclass)
    )
    TABLE parts;
$$;
COMMENT ON FUNCTION snowid_internal.parts_of IS
    'an object, with a view''s row and array types or a trigger''s constraint';

-- The definition is null for a kind that cannot be made again.  The schema is given
-- where making the object needs the right to create in it.
CREATE OR REPLACE FUNCTION snowid_internal.definition_of(
    object snowid_internal.dependent,
    OUT definition text, OUT removal text, OUT owner regrole, OUT schema_name regnamespace)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    on_table regclass;
BEGIN
    removal := 'DROP ' || snowid_internal.sql_name(object.classid, object.objid, object.objsubid);

    CASE object.classid
    WHEN 'pg_class'::regclass THEN
        SELECT CASE WHEN relkind = 'i' THEN pg_get_indexdef(c.oid)
                    ELSE concat('CREATE ', snowid_internal.sql_name(object.classid, c.oid, 0),
                                (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = relam),
                                ' WITH (' || nullif(concat_ws(', ', snowid_internal.option_list(reloptions), (
                                    SELECT snowid_internal.option_list(t.reloptions, 'toast.')
                                    FROM pg_class t WHERE t.oid = c.reltoastrelid)), '') || ')',
                                (SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace),
                                E' AS\n', rtrim(pg_get_viewdef(c.oid), ';'),
                                CASE relkind WHEN 'm' THEN E'\nWITH NO DATA' END) END,
               relowner, relnamespace
        INTO definition, owner, schema_name
        FROM pg_class c
        WHERE c.oid = object.objid
          AND (relkind IN ('v', 'm') OR (SELECT t.relkind = 'm' FROM pg_index JOIN pg_class t ON t.oid = indrelid
                                         WHERE indexrelid = c.oid));
    WHEN 'pg_proc'::regclass THEN
        SELECT rtrim(pg_get_functiondef(oid), E'\n'), proowner, pronamespace INTO definition, owner, schema_name
        FROM pg_proc WHERE oid = object.objid AND prokind <> 'a';
    WHEN 'pg_statistic_ext'::regclass THEN
        SELECT pg_get_statisticsobjdef(oid), stxowner, stxnamespace INTO definition, owner, schema_name
        FROM pg_statistic_ext WHERE oid = object.objid;
    WHEN 'pg_rewrite'::regclass THEN
        SELECT rtrim(pg_get_ruledef(oid), ';'), ev_class INTO definition, on_table
        FROM pg_rewrite WHERE oid = object.objid;
    WHEN 'pg_trigger'::regclass THEN
        SELECT pg_get_triggerdef(oid), tgrelid INTO definition, on_table FROM pg_trigger WHERE oid = object.objid;
    WHEN 'pg_policy'::regclass THEN
        SELECT concat(format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', polname, polrelid::regclass,
                             CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
                             CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                         WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                             (SELECT string_agg(snowid_internal.grantee_name(r), ', ') FROM unnest(polroles) r)),
                      ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                      ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'),
               polrelid
        INTO definition, on_table FROM pg_policy WHERE oid = object.objid;
    WHEN 'pg_attrdef'::regclass THEN
        SELECT format('ALTER VIEW %s ALTER %I SET DEFAULT %s', adrelid::regclass, attname, pg_get_expr(adbin, adrelid)),
               format('ALTER VIEW %s ALTER %I DROP DEFAULT', adrelid::regclass, attname), adrelid
        INTO definition, removal, on_table
        FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum JOIN pg_class c ON c.oid = adrelid
        WHERE d.oid = object.objid AND relkind = 'v';
    WHEN 'pg_publication_rel'::regclass THEN
        -- Only a column list or a row filter gets here, and PostgreSQL 14 has neither.
        SELECT concat(format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
                      (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                       FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
                      ' WHERE (' || pg_get_expr(prqual, prrelid) || ')'),
               format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, prrelid::regclass), pubowner
        INTO definition, removal, owner
        FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE r.oid = object.objid;
    ELSE
    END CASE;
    owner := coalesce(owner, (SELECT relowner FROM pg_class WHERE oid = on_table));
END
$$;
COMMENT ON FUNCTION snowid_internal.definition_of IS 'the statements that make and drop an object, and whose it is';

CREATE OR REPLACE FUNCTION snowid_internal.dependent_blockers(dependents snowid_internal.dependent[])
    RETURNS TABLE (object text, code text, message text, detail text, hint text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT object, code, format('%s uses a column to widen, and cannot be made again', object), detail,
           CASE code WHEN '42501' THEN 'Use a role that owns every table to change, and what depends on its columns.'
                     ELSE 'In one transaction, drop what uses the column, convert, and create it again.' END
    FROM unnest(dependents) d, snowid_internal.definition_of(d),
         pg_describe_object(classid, objid, objsubid) object,
         snowid_internal.extension_of(classid, objid) extension,
    LATERAL (
        SELECT * FROM (VALUES
            (objsubid <> 0, '2BP01',
             CASE WHEN (SELECT attgenerated <> '' FROM pg_attribute WHERE attrelid = objid AND attnum = objsubid)
                  THEN 'It is generated from a column to widen.'
                  ELSE 'It stores rows of a table or view that changes.' END),
            (definition IS NULL, '2BP01', 'It uses a view or function that must be dropped.'),
            (depth IS NULL, '2BP01', 'It depends on a circle of views and functions.'),
            (extension IS NOT NULL, '2BP01', format('It belongs to extension %s.', extension)),
            (pg_is_other_temp_schema(schema_name), '2BP01', 'It belongs to another session.'),
            (NOT pg_has_role(owner, 'USAGE'), '42501', format('It belongs to role %s.', owner)),
            (NOT has_schema_privilege(owner, schema_name, 'CREATE') AND NOT current_setting('is_superuser')::boolean, '42501',
             format('Its owner %s may not create objects in schema %s.', owner, schema_name)),
            (EXISTS (SELECT FROM snowid_internal.acls_of(classid, objid), aclexplode(acl)
                     WHERE grantor <> owner AND NOT pg_has_role(session_user, grantor, 'MEMBER')), '42501',
             'It has privileges that were granted by a role that you cannot become.')
        ) checks (holds, code, detail)
        WHERE holds LIMIT 1
    ) problem;
$$;
COMMENT ON FUNCTION snowid_internal.dependent_blockers IS 'the dependents that cannot be made again as they were';

CREATE OR REPLACE FUNCTION snowid_internal.source_of(catalog regclass, object oid, part integer DEFAULT 0) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN CASE catalog
        WHEN 'pg_class'::regclass THEN coalesce(
            pg_get_viewdef(object), pg_get_indexdef(object),
            (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = object AND adnum = part))
        WHEN 'pg_constraint'::regclass THEN pg_get_constraintdef(object)
        WHEN 'pg_trigger'::regclass THEN pg_get_triggerdef(object)
        WHEN 'pg_proc'::regclass THEN pg_get_function_sqlbody(object)
        WHEN 'pg_attrdef'::regclass THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = object)
        WHEN 'pg_policy'::regclass THEN (
            SELECT concat_ws(', ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
            FROM pg_policy WHERE oid = object) END;
END
$$;
COMMENT ON FUNCTION snowid_internal.source_of IS 'text with the expressions of an object';

CREATE OR REPLACE FUNCTION snowid_internal.schemas_of(user_path text) RETURNS name[]
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    PERFORM set_config('search_path', user_path, true);
    RETURN pg_catalog.current_schemas(true);
END
$$;
COMMENT ON FUNCTION snowid_internal.schemas_of IS 'the schemas that a search_path means';

-- USING, NULLIF and IS DISTINCT FROM cannot name their operator's schema.  Off the
-- search_path, citext's = would silently become text's.
CREATE OR REPLACE FUNCTION snowid_internal.operator_blockers(
    narrow snowid_internal.table_column[], dependents snowid_internal.dependent[], user_path text)
    RETURNS TABLE (object text, code text, message text, detail text, hint text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT object, '2BP01', format('%s uses a column to widen, and cannot be made again', object),
           format('It may compare with an operator of schema %s without naming it.', hidden),
           format('Add schema %s to search_path.', hidden)
    FROM (SELECT classid, objid FROM snowid_internal.rebuilt_objects(narrow)
          UNION SELECT classid, objid FROM unnest(dependents) WHERE objsubid = 0) o,
    LATERAL (
        SELECT oprnamespace::regnamespace, pg_describe_object(o.classid, o.objid, 0)
        FROM (SELECT o.classid, o.objid UNION ALL SELECT tableoid, oid FROM pg_rewrite
              WHERE o.classid = 'pg_class'::regclass AND ev_class = o.objid) part
        JOIN pg_depend USING (classid, objid)
        JOIN pg_operator op ON refclassid = op.tableoid AND refobjid = op.oid
        JOIN pg_namespace n ON n.oid = oprnamespace
        WHERE oprname = '=' AND nspname <> ALL (snowid_internal.schemas_of(user_path))
        LIMIT 1) found (hidden, object)
    WHERE snowid_internal.source_of(classid, objid) ~ 'USING \(|NULLIF\(|IS DISTINCT FROM|CASE [^\n]'
    ORDER BY classid, objid;
$$;
COMMENT ON FUNCTION snowid_internal.operator_blockers IS 'the definitions that would change their meaning';

CREATE OR REPLACE FUNCTION snowid_internal.drop_steps(dependents snowid_internal.dependent[])
    RETURNS TABLE (object text, statement text, message text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT pg_describe_object(classid, objid, objsubid), removal, NULL
    FROM unnest(dependents) d, snowid_internal.definition_of(d)
    WHERE definition IS NOT NULL
    ORDER BY depth DESC, classid DESC, objid DESC;
$$;
COMMENT ON FUNCTION snowid_internal.drop_steps IS 'the statements that drop dependents';

CREATE OR REPLACE FUNCTION snowid_internal.create_steps(dependents snowid_internal.dependent[])
    RETURNS TABLE (object text, statement text, message text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT object, statement, CASE n WHEN 0 THEN format('making %s again', object) END
    FROM unnest(dependents) d, snowid_internal.definition_of(d), pg_describe_object(classid, objid, objsubid) object,
    LATERAL (SELECT definition, 0
             UNION ALL SELECT * FROM snowid_internal.properties_of(classid, objid, owner) WITH ORDINALITY) s (statement, n)
    WHERE definition IS NOT NULL
    ORDER BY depth, classid, objid, n;
$$;
COMMENT ON FUNCTION snowid_internal.create_steps IS 'the statements that make dependents again';
