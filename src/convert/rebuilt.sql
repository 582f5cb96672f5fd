-- ALTER TABLE rebuilds a widened column's indexes and constraints, but forgets some of their
-- settings, and nearly all that a partition's copy did not share with its parent's.

-- The rebuilt index's name is not known while planning, so the plan calls this.
CREATE OR REPLACE FUNCTION snowid_internal.name_partition_index(root_index regclass, partition regclass, old_name name)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    rebuilt regclass := (SELECT indexrelid FROM pg_index
                         WHERE indrelid = partition AND pg_partition_root(indexrelid) = root_index);
    namesake regclass := (SELECT n.oid FROM pg_class p JOIN pg_class n USING (relnamespace)
                          WHERE p.oid = partition AND n.relname = old_name);
BEGIN
    IF namesake = rebuilt THEN
        RETURN;
    ELSIF namesake IS NOT NULL THEN
        -- Another rebuilt index took the name, and will get its own back in its turn.
        EXECUTE format('ALTER INDEX %s RENAME TO %I', namesake, 'snowid_' || namesake::oid);
    END IF;
    EXECUTE format('ALTER INDEX %s RENAME TO %I', rebuilt, old_name);
END
$$;
COMMENT ON FUNCTION snowid_internal.name_partition_index IS 'gives a partition''s rebuilt index its old name';

CREATE OR REPLACE FUNCTION snowid_internal.partition_index_settings(index regclass) RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN QUERY
        SELECT statement
        FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_class root ON root.oid = pg_partition_root(index),
        unnest(ARRAY[
            format('SELECT snowid_internal.name_partition_index(%L, %L, %L)', root.oid::regclass, indrelid::regclass, i.relname),
            (SELECT format('ALTER INDEX %s RESET (%s)', index, string_agg(quote_ident(option_name), ', '))
             FROM pg_options_to_table(root.reloptions) HAVING count(*) > 0 AND i.relkind = 'i'),
            (SELECT format('ALTER INDEX %s SET (%s)', index, snowid_internal.option_list(i.reloptions))
             WHERE i.reloptions IS NOT NULL AND i.relkind = 'i'),
            (SELECT format('ALTER INDEX %s SET TABLESPACE %I', index, spcname)
             FROM pg_database, pg_tablespace t
             WHERE datname = current_database() AND t.oid = coalesce(nullif(i.reltablespace, 0), dattablespace)
               AND i.reltablespace <> root.reltablespace)
        ]) statement
        WHERE indexrelid = index AND i.relispartition AND statement IS NOT NULL;
END
$$;
COMMENT ON FUNCTION snowid_internal.partition_index_settings IS 'how a partition''s index differs from its parent''s';

CREATE OR REPLACE FUNCTION snowid_internal.topmost_name(foreign_key oid) RETURNS name
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN (SELECT CASE conparentid WHEN 0 THEN conname ELSE snowid_internal.topmost_name(conparentid) END
            FROM pg_constraint WHERE oid = foreign_key);
END
$$;
COMMENT ON FUNCTION snowid_internal.topmost_name IS 'the name of the foreign key that a partition''s is a copy of';

-- The plan calls this, since it cannot know what a rebuilt foreign key's copies and triggers
-- will be called.  "modes" goes by the triggers' functions.
CREATE OR REPLACE FUNCTION snowid_internal.restore_foreign_key(
    rel regclass, referenced regclass, topmost name, old_name name, modes jsonb)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    rebuilt oid := (SELECT oid FROM pg_constraint
                    WHERE conrelid = rel AND confrelid = referenced AND snowid_internal.topmost_name(oid) = topmost LIMIT 1);
BEGIN
    -- Another rebuilt copy may have taken the name, and will get its own back in its turn.
    EXECUTE concat(
        (SELECT string_agg(format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I;', rel, conname,
                                  CASE oid WHEN rebuilt THEN old_name ELSE 'snowid_' || oid END), '' ORDER BY oid = rebuilt)
         FROM pg_constraint WHERE conrelid = rel AND (oid = rebuilt) <> (conname = old_name)),
        (SELECT string_agg(format('ALTER TABLE ONLY %s %s TRIGGER %I;', tgrelid::regclass, modes ->> tgfoid::regproc::text, tgname), '')
         FROM pg_trigger WHERE tgconstraint = rebuilt AND modes ? tgfoid::regproc::text));
END
$$;
COMMENT ON FUNCTION snowid_internal.restore_foreign_key IS 'gives a rebuilt foreign key its old name, and its triggers their old modes';

CREATE OR REPLACE FUNCTION snowid_internal.trigger_modes(foreign_key oid) RETURNS jsonb
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT jsonb_object_agg(tgfoid::regproc, snowid_internal.firing_mode(tgenabled))
    FROM pg_trigger WHERE tgconstraint = foreign_key AND tgconstrrelid <> 0 AND tgisinternal AND tgenabled <> 'O';
$$;
COMMENT ON FUNCTION snowid_internal.trigger_modes IS 'which of a foreign key''s triggers do not fire as usual';

CREATE OR REPLACE FUNCTION snowid_internal.trigger_blockers(narrow snowid_internal.table_column[])
    RETURNS TABLE (object text, code text, message text, detail text, hint text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT object, '42501', format('cannot rebuild %s as it is', object),
           'Its triggers are disabled or have another mode, which only a superuser can give them again.',
           'Convert as a superuser.'
    FROM snowid_internal.rebuilt_objects(narrow), pg_describe_object(classid, objid, 0) object
    WHERE NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)
      AND classid = 'pg_constraint'::regclass AND snowid_internal.trigger_modes(objid) IS NOT NULL;
$$;
COMMENT ON FUNCTION snowid_internal.trigger_blockers IS 'the foreign keys that would start firing';

-- From PostgreSQL 18 on.  ALTER TABLE fails on a local one, and gives any other its parent's
-- name, which no statement can change back.
CREATE OR REPLACE FUNCTION snowid_internal.renamed_not_nulls(narrow snowid_internal.table_column[])
    RETURNS TABLE (id oid, relid regclass, is_local boolean, parent regclass, parents_name name)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT c.oid, relid, c.conislocal, inhparent, p.conname
    FROM unnest(narrow) n JOIN pg_inherits ON inhrelid = relid
    JOIN pg_attribute a ON attrelid = inhparent AND a.attname = n.attname
    JOIN pg_constraint c ON c.conrelid = relid AND c.contype = 'n' AND c.conkey[1] = n.attnum
    JOIN pg_constraint p ON p.conrelid = inhparent AND p.contype = 'n' AND p.conkey[1] = a.attnum
    WHERE c.conname <> p.conname AND NOT p.connoinherit;
$$;
COMMENT ON FUNCTION snowid_internal.renamed_not_nulls IS 'inherited not-null constraints with names of their own';

CREATE OR REPLACE FUNCTION snowid_internal.rebuilt_objects(narrow snowid_internal.table_column[])
    RETURNS TABLE (classid oid, objid oid)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    -- A constraint's index is a part of it.
    SELECT DISTINCT part.*
    FROM unnest(narrow), snowid_internal.depending_on('pg_class'::regclass, relid, attnum) d,
    LATERAL (SELECT d.classid, d.objid
             UNION ALL SELECT classid, objid FROM snowid_internal.depending_on(d.classid, d.objid) WHERE deptype = 'i') part
    WHERE d.classid IN ('pg_constraint'::regclass, 'pg_class'::regclass) AND d.objsubid = 0
      AND CASE part.classid
          WHEN 'pg_class'::regclass THEN (SELECT indrelid = relid FROM pg_index WHERE indexrelid = part.objid)
          WHEN 'pg_constraint'::regclass THEN (SELECT relid IN (conrelid, confrelid) FROM pg_constraint WHERE oid = part.objid) END;
$$;
COMMENT ON FUNCTION snowid_internal.rebuilt_objects IS 'the indexes and constraints that use columns to widen';

CREATE OR REPLACE FUNCTION snowid_internal.rebuilt_steps(narrow snowid_internal.table_column[])
    RETURNS TABLE (object text, statement text, message text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    o record;
BEGIN
    -- Indexes first, since renaming one renames its constraint.
    FOR o IN
        SELECT classid, objid FROM snowid_internal.rebuilt_objects(narrow)
        EXCEPT SELECT 'pg_constraint'::regclass, id FROM snowid_internal.renamed_not_nulls(narrow)
        ORDER BY classid, objid
    LOOP
        -- A foreign key's other end may be another role's.
        CONTINUE WHEN (SELECT NOT pg_has_role(relowner, 'USAGE') FROM pg_constraint c JOIN pg_class r ON r.oid = conrelid
                       WHERE (c.tableoid, c.oid) = (o.classid, o.objid));
        object := pg_describe_object(o.classid, o.objid, 0);
        FOR statement IN
            SELECT * FROM snowid_internal.partition_index_settings(o.objid) WHERE o.classid = 'pg_class'::regclass
            UNION ALL
            SELECT * FROM snowid_internal.index_settings(o.objid) WHERE o.classid = 'pg_class'::regclass
            UNION ALL
            SELECT format('SELECT snowid_internal.restore_foreign_key(%L, %L, %L, %L, %L)', conrelid::regclass,
                          confrelid::regclass, snowid_internal.topmost_name(oid), conname, modes)
            FROM pg_constraint, snowid_internal.trigger_modes(oid) modes
            WHERE (tableoid, oid) = (o.classid, o.objid) AND contype = 'f' AND (conparentid <> 0 OR modes IS NOT NULL)
            UNION ALL
            SELECT * FROM snowid_internal.labels_of(o.classid, o.objid)
        LOOP
            RETURN NEXT;
        END LOOP;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.rebuilt_steps IS 'the statements that give back what ALTER TABLE forgets';
