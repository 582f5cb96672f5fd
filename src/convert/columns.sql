-- The columns that hold keys, and making them bigint.
--
-- Here and in the other parts, OFFSET 0 keeps a look-up to one index scan for each row.  Joins
-- planned on stale catalog statistics would take time in the square of the schema's size.

-- Not inlined, so that each call is one index scan however stale the catalogs' statistics are.
CREATE OR REPLACE FUNCTION snowid_internal.depending_on(catalog regclass, object oid, part integer DEFAULT NULL)
    RETURNS TABLE (classid oid, objid oid, objsubid integer, deptype "char")
    LANGUAGE sql STABLE ROWS 3 SET search_path = pg_catalog, pg_temp
AS $$
    SELECT classid, objid, objsubid, deptype FROM pg_depend
    WHERE refclassid = catalog AND refobjid = object AND refobjsubid = coalesce(part, refobjsubid);
$$;
COMMENT ON FUNCTION snowid_internal.depending_on IS 'what depends on an object, or on one column of it';

-- These two are called for each key, and would take longer to plan than to run.
CREATE OR REPLACE FUNCTION snowid_internal.with_children(columns snowid_internal.table_column[])
    RETURNS snowid_internal.table_column[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE tree AS (
            SELECT * FROM unnest(columns)
            UNION
            SELECT child.* FROM tree, LATERAL (
                SELECT attrelid::regclass, attnum, attname
                FROM pg_inherits JOIN pg_attribute ON attrelid = inhrelid AND attname = tree.attname
                WHERE inhparent = relid
                OFFSET 0
            ) child
        )
        SELECT tree::snowid_internal.table_column FROM tree);
END
$$;
COMMENT ON FUNCTION snowid_internal.with_children IS 'columns, and their copies in partitions and child tables';

CREATE OR REPLACE FUNCTION snowid_internal.key_holders(keys snowid_internal.table_column[])
    RETURNS snowid_internal.table_column[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN ARRAY(WITH RECURSIVE reached AS (
        SELECT * FROM unnest(keys)
        UNION
        SELECT next.* FROM reached r, LATERAL (
            SELECT attrelid::regclass, attnum, attname
            FROM snowid_internal.depending_on('pg_class'::regclass, r.relid, r.attnum)
            JOIN pg_constraint c ON classid = 'pg_constraint'::regclass AND c.oid = objid
            JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[array_position(confkey, r.attnum)]
            WHERE confrelid = r.relid
            UNION ALL
            -- Parent and child must agree on the type, so these links go both ways.
            SELECT attrelid, attnum, attname
            FROM (SELECT inhrelid FROM pg_inherits WHERE inhparent = r.relid
                  UNION ALL SELECT inhparent FROM pg_inherits WHERE inhrelid = r.relid) kin (rel)
            JOIN pg_attribute ON attrelid = rel AND attname = r.attname
            OFFSET 0
        ) next
    )
    SELECT reached::snowid_internal.table_column FROM reached ORDER BY relid, attnum);
END
$$;
COMMENT ON FUNCTION snowid_internal.key_holders IS 'keys, and the columns that take their values';

CREATE OR REPLACE FUNCTION snowid_internal.narrow_among(columns snowid_internal.table_column[])
    RETURNS snowid_internal.table_column[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT ARRAY(SELECT c FROM unnest(columns) c
                 WHERE (SELECT attlen IN (2, 4) FROM pg_attribute WHERE attrelid = c.relid AND attnum = c.attnum));
$$;
COMMENT ON FUNCTION snowid_internal.narrow_among IS 'the columns that are too narrow for IDs';

CREATE OR REPLACE FUNCTION snowid_internal.table_blockers(columns snowid_internal.table_column[])
    RETURNS TABLE (object text, code text, message text, detail text, hint text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('table %s', oid::regclass), '42501', format('must be owner of table %s', oid::regclass),
           format('It belongs to role %s.', relowner::regrole),
           'Use a role that owns every table to change, and what depends on its columns.'
    FROM pg_class WHERE oid IN (SELECT relid FROM unnest(columns)) AND NOT pg_has_role(relowner, 'USAGE')
    ORDER BY oid;
$$;
COMMENT ON FUNCTION snowid_internal.table_blockers IS 'the tables that the caller may not alter';

-- ALTER TABLE would find most of these too, but one at a time, and after rewriting earlier tables.
CREATE OR REPLACE FUNCTION snowid_internal.column_blockers(narrow snowid_internal.table_column[])
    RETURNS TABLE (object text, code text, message text, detail text, hint text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT pg_describe_object('pg_class'::regclass, relid, n.attnum), '0A000',
           format('cannot widen column "%s" of table %s', n.attname, relid), detail, hint
    FROM unnest(narrow) n
    JOIN pg_attribute a ON attrelid = relid AND a.attnum = n.attnum,
    LATERAL (
        SELECT format('It would lose its type %s, and that type''s constraints.', atttypid::regtype),
               'Change the column to bigint, or to a domain over bigint, first.'
        WHERE atttypid NOT IN ('smallint'::regtype, 'integer'::regtype) AND attinhcount = 0
        UNION ALL
        SELECT 'It is part of the partition key.',
               'Move the rows to a partitioned table in which the column is bigint first.'
        FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = relid AND objsubid = n.attnum AND deptype = 'i'
        UNION ALL
        SELECT format('The table is of type %s.', reloftype::regtype),
               'Free the table with ALTER TABLE ... NOT OF.'
        FROM pg_class WHERE oid = relid AND reloftype <> 0
        UNION ALL
        SELECT 'It is inherited from more than one parent.',
               'Leave the table one parent with ALTER TABLE ... NO INHERIT, convert, and inherit again.'
        WHERE attinhcount > 1 AND 1 < (
            WITH RECURSIVE up (rel, inherits) AS (
                SELECT attrelid, attinhcount
                UNION
                SELECT p.attrelid, p.attinhcount
                FROM up JOIN pg_inherits ON inhrelid = rel
                JOIN pg_attribute p ON p.attrelid = inhparent AND p.attname = n.attname
            )
            SELECT count(*) FROM up WHERE inherits = 0)
        UNION ALL
        SELECT format('Index %s has it under operator class %I.', indexrelid::regclass, opcname),
               'Drop the index, convert, and create it again with a class for bigint.'
        FROM pg_index, unnest(indkey::smallint[], indclass::oid[]) k (num, class)
        JOIN pg_opclass o ON o.oid = class
        WHERE indrelid = relid AND num = n.attnum AND NOT opcdefault
        UNION ALL
        SELECT format('The index of its constraint %I is attached to one that is no constraint''s.', conname),
               'Drop the parent''s index, convert, and create it again.'
        FROM pg_constraint JOIN pg_inherits ON inhrelid = conindid
        WHERE conrelid = relid AND n.attnum = ANY (conkey) AND contype IN ('p', 'u') AND conparentid = 0
    ) problem (detail, hint)
    UNION ALL
    SELECT pg_describe_object('pg_constraint'::regclass, id, 0), '0A000', format('cannot widen a column of table %s', relid),
           'PostgreSQL cannot rebuild an inherited not-null constraint under a name of its own.',
           format('Alter the table with NO INHERIT %s, RENAME CONSTRAINT to %I, and INHERIT %1$s.', parent, parents_name)
    FROM snowid_internal.renamed_not_nulls(narrow) WHERE is_local
    ORDER BY 1, 4;
$$;
COMMENT ON FUNCTION snowid_internal.column_blockers IS 'the columns whose type cannot change';

-- One statement a table, so one rewrite.  Inherited columns follow their parents.
CREATE OR REPLACE FUNCTION snowid_internal.widen_steps(narrow snowid_internal.table_column[])
    RETURNS TABLE (object text, statement text, message text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('table %s', relid),
           format('ALTER TABLE %s %s', relid, string_agg(format('ALTER %I TYPE bigint', attname), ', ' ORDER BY attnum)),
           format('widening %s (%s) to bigint, table %s of %s', relid,
                  string_agg(quote_ident(attname), ', ' ORDER BY attnum),
                  row_number() OVER (ORDER BY relid), count(*) OVER ())
    FROM unnest(narrow) n
    WHERE (SELECT attinhcount = 0 FROM pg_attribute WHERE attrelid = n.relid AND attnum = n.attnum)
    GROUP BY relid ORDER BY relid;
$$;
COMMENT ON FUNCTION snowid_internal.widen_steps IS 'the statements that make columns bigint';
