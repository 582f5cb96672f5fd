-- Giving keys their new default, in place of the old one, identities and sequences.

CREATE OR REPLACE FUNCTION snowid_internal.default_for(layout snowid_layout) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('%s.snowid_next(%s)', extnamespace::regnamespace,
                  CASE WHEN layout::text <> 'default' THEN format('%L::%s', layout, pg_typeof(layout)) END)
    FROM pg_extension WHERE extname = 'snowid';
$$;
COMMENT ON FUNCTION snowid_internal.default_for IS 'the call that makes an ID in a layout';

-- pgEdge's conversion clears an identity column's flag in the catalog and leaves its sequence
-- bound to it.  No DDL can then drop that sequence, and pg_dump writes a syntax error for it.
CREATE OR REPLACE FUNCTION snowid_internal.key_sequences(keys snowid_internal.table_column[])
    RETURNS TABLE (seq regclass, owning_table regclass, owning_column name, is_identity boolean,
                   lacks_flag boolean, kept_because text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH columns AS (
        SELECT relid, attnum, attname, (SELECT oid FROM pg_attrdef WHERE adrelid = relid AND adnum = attnum) AS def
        FROM unnest(snowid_internal.with_children(keys))
    ), owned AS (
        SELECT objid AS seq, relid, attname, deptype = 'i' AS is_identity,
               deptype = 'i' AND (SELECT attidentity = '' FROM pg_attribute a
                                  WHERE attrelid = relid AND a.attnum = c.attnum) AS lacks_flag
        FROM columns c, snowid_internal.depending_on('pg_class'::regclass, relid, attnum)
        WHERE classid = 'pg_class'::regclass
    ), named AS (
        SELECT DISTINCT refobjid AS seq
        FROM columns JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = def
        WHERE refclassid = 'pg_class'::regclass
    ), used AS (
        SELECT DISTINCT seq
        FROM (SELECT seq FROM owned UNION TABLE named) s, snowid_internal.depending_on('pg_class'::regclass, seq, 0)
        WHERE classid <> 'pg_attrdef'::regclass OR objid NOT IN (SELECT def FROM columns WHERE def IS NOT NULL)
    )
    SELECT seq, relid, attname, is_identity IS TRUE, lacks_flag IS TRUE,
           CASE WHEN relid IS NULL AND EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass
                                               AND objid = seq AND deptype IN ('a', 'i'))
                    THEN 'another column owns'
                WHEN used.seq IS NOT NULL OR snowid_internal.extension_of('pg_class'::regclass, seq) IS NOT NULL
                    THEN 'is still in use'
                WHEN NOT pg_has_role(relowner, 'USAGE')
                    THEN 'another role owns'
                WHEN lacks_flag AND NOT has_table_privilege('pg_attribute', 'UPDATE')
                    THEN 'only a superuser can drop' END
    FROM owned FULL JOIN named USING (seq) LEFT JOIN used USING (seq) JOIN pg_class c ON c.oid = seq
    WHERE relkind = 'S'
    ORDER BY seq;
$$;
COMMENT ON FUNCTION snowid_internal.key_sequences IS
    'the sequences that keys own or that their defaults name, and why each must stay';

CREATE OR REPLACE FUNCTION snowid_internal.identity_blockers(keys snowid_internal.table_column[])
    RETURNS TABLE (object text, code text, message text, detail text, hint text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('sequence %s', seq), '2BP01',
           format('cannot drop the identity of column "%s" of table %s', owning_column, owning_table),
           'It goes with its identity column, but something else uses it.',
           'Give the sequence''s other users a sequence of their own.'
    FROM snowid_internal.key_sequences(keys)
    WHERE is_identity AND NOT lacks_flag AND kept_because = 'is still in use';
$$;
COMMENT ON FUNCTION snowid_internal.identity_blockers IS 'the identities that cannot be dropped';

CREATE OR REPLACE FUNCTION snowid_internal.default_steps(keys snowid_internal.table_column[], layout snowid_layout)
    RETURNS TABLE (object text, statement text, message text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH sequences AS (SELECT * FROM snowid_internal.key_sequences(keys))
    SELECT object, statement, message
    FROM (
        -- Undo pgEdge's edit of the catalog, so that DROP IDENTITY works.
        SELECT 0, owning_table, format('table %s', owning_table),
               format('ALTER TABLE %s ALTER %I DROP DEFAULT', owning_table, owning_column), NULL
        FROM sequences WHERE lacks_flag AND kept_because IS NULL
        UNION ALL
        SELECT 1, owning_table, format('table %s', owning_table),
               format('UPDATE pg_catalog.pg_attribute SET attidentity = ''d'' WHERE attrelid = %s AND attname = %L',
                      format('%L::pg_catalog.regclass::pg_catalog.oid', owning_table), owning_column), NULL
        FROM sequences WHERE lacks_flag AND kept_because IS NULL
        UNION ALL
        SELECT 2, owning_table, format('table %s', owning_table),
               format('ALTER TABLE %s ALTER %I DROP IDENTITY', owning_table, owning_column),
               format('dropping the identity of %s (%I)', owning_table, owning_column)
        FROM sequences WHERE is_identity AND (kept_because IS NULL OR NOT lacks_flag)
        UNION ALL
        SELECT 3, relid, format('table %s', relid),
               format('ALTER TABLE %s ALTER %I SET DEFAULT %s', relid, attname, expression),
               format('setting the default of %s (%I) to %s', relid, attname, expression)
        FROM unnest(keys), snowid_internal.default_for(layout) expression
        UNION ALL
        SELECT 4, seq, format('sequence %s', seq), format('DROP SEQUENCE %s', seq), format('dropping sequence %s', seq)
        FROM sequences WHERE kept_because IS NULL AND NOT is_identity
        UNION ALL
        -- pg_get_serial_sequence must not lead tools to one that stays.
        SELECT 4, seq, format('sequence %s', seq),
               CASE WHEN owning_table IS NOT NULL AND NOT is_identity THEN format('ALTER SEQUENCE %s OWNED BY NONE', seq) END,
               format('keeping sequence %s, which %s', seq, kept_because)
        FROM sequences WHERE kept_because IS NOT NULL
    ) steps (phase, rel, object, statement, message)
    ORDER BY phase, rel, statement;
$$;
COMMENT ON FUNCTION snowid_internal.default_steps IS 'the statements that make keys take IDs';
