-- What an object has besides its definition, as the statements that give it back.

CREATE OR REPLACE FUNCTION snowid_internal.sql_name(catalog regclass, object oid, part integer) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE WHEN part <> 0 THEN 'COLUMN'
                WHEN type = 'statistics object' THEN 'STATISTICS'
                WHEN type = 'table constraint' THEN 'CONSTRAINT'
                ELSE upper(type COLLATE "C") END || ' ' || identity
    FROM pg_identify_object(catalog, object, part);
$$;
COMMENT ON FUNCTION snowid_internal.sql_name IS 'an object''s kind and name, as DROP and COMMENT take them';

CREATE OR REPLACE FUNCTION snowid_internal.option_list(options text[], prefix text DEFAULT '') RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ') FROM pg_options_to_table(options);
$$;
COMMENT ON FUNCTION snowid_internal.option_list IS 'stored options, as WITH and SET take them';

CREATE OR REPLACE FUNCTION snowid_internal.grantee_name(grantee oid) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END;
$$;
COMMENT ON FUNCTION snowid_internal.grantee_name IS 'a role, as GRANT takes it';

-- "kind" is acldefault's, and "columns" is set for a column's own privileges.
CREATE OR REPLACE FUNCTION snowid_internal.acls_of(catalog regclass, object oid)
    RETURNS TABLE (kind "char", target text, columns text, acl aclitem[])
    LANGUAGE sql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp
AS $$
    SELECT 'f'::"char", 'ROUTINE ' || oid::regprocedure, NULL, proacl
    FROM pg_proc WHERE catalog = 'pg_proc'::regclass AND oid = object
    UNION ALL
    SELECT acls.* FROM pg_class c, LATERAL (
        SELECT 'r'::"char", 'TABLE ' || c.oid::regclass, NULL, relacl
        UNION ALL
        SELECT 'c', 'TABLE ' || c.oid::regclass, format(' (%I)', attname), attacl
        FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL
        UNION ALL
        SELECT 'T', 'TYPE ' || reltype::regtype, NULL, typacl FROM pg_type WHERE oid = reltype AND typacl IS NOT NULL
    ) acls
    WHERE catalog = 'pg_class'::regclass AND c.oid = object AND relkind IN ('v', 'm');
$$;
COMMENT ON FUNCTION snowid_internal.acls_of IS 'the lists of privileges on a view or function';

CREATE OR REPLACE FUNCTION snowid_internal.grants_of(catalog regclass, object oid, owner regrole) RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    list record;
    item record;
    by_default text;
BEGIN
    FOR list IN SELECT * FROM snowid_internal.acls_of(catalog, object) LOOP
        -- ALTER DEFAULT PRIVILEGES applies to the new object, and may not have to the old one.
        SELECT string_agg(DISTINCT snowid_internal.grantee_name(coalesce(grantee, 0)), ', ') INTO by_default
        FROM pg_default_acl LEFT JOIN aclexplode(defaclacl) ON true
        WHERE defaclobjtype = list.kind AND pg_get_userbyid(defaclrole) = current_user;
        CONTINUE WHEN list.acl IS NULL AND by_default IS NULL;

        IF list.columns IS NULL THEN
            RETURN NEXT format('REVOKE ALL ON %s FROM %s', list.target, concat_ws(', ', 'PUBLIC', owner, by_default));
        END IF;
        -- A role grants only after it was granted to, so the list's order is one that works.
        FOR item IN
            SELECT grantor::regrole,
                   format('GRANT %s ON %s TO %s%s', string_agg(concat(privilege_type, list.columns), ', '), list.target,
                          snowid_internal.grantee_name(grantee), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) AS statement
            FROM aclexplode(coalesce(list.acl, acldefault(list.kind, owner))) WITH ORDINALITY
            GROUP BY grantor, grantee, is_grantable ORDER BY min(ordinality)
        LOOP
            RETURN NEXT CASE item.grantor WHEN owner THEN item.statement
                             ELSE format('SET LOCAL ROLE %s; %s; SET LOCAL ROLE %I',
                                         item.grantor, item.statement, current_setting('role')) END;
        END LOOP;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.grants_of IS 'the statements that give a new object an old one''s privileges';

CREATE OR REPLACE FUNCTION snowid_internal.labels_of(catalog regclass, object oid) RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN QUERY
        SELECT format('COMMENT ON %s IS %L', snowid_internal.sql_name(catalog, object, objsubid), description)
        FROM pg_description WHERE classoid = catalog AND objoid = object
        UNION ALL
        SELECT format('SECURITY LABEL FOR %I ON %s IS %L', provider, snowid_internal.sql_name(catalog, object, objsubid), label)
        FROM pg_seclabel WHERE classoid = catalog AND objoid = object
        UNION ALL
        SELECT format('ALTER %s DEPENDS ON EXTENSION %I', snowid_internal.sql_name(catalog, object, 0), extname)
        FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE classid = catalog AND objid = object AND deptype = 'x';
END
$$;
COMMENT ON FUNCTION snowid_internal.labels_of IS 'an object''s comments, security labels and ties to extensions';

CREATE OR REPLACE FUNCTION snowid_internal.index_settings(index regclass) RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN QUERY
        SELECT format('ALTER INDEX %s ALTER %s SET STATISTICS %s', index, attnum, attstattarget)
        FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0
        UNION ALL
        SELECT format(action, indrelid::regclass, relname)
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid,
             LATERAL (VALUES (indisclustered, 'ALTER TABLE %s CLUSTER ON %I'),
                             (indisreplident, 'ALTER TABLE %s REPLICA IDENTITY USING INDEX %I')) s (holds, action)
        WHERE indexrelid = index AND holds;
END
$$;
COMMENT ON FUNCTION snowid_internal.index_settings IS 'what CREATE INDEX cannot say of an index';

CREATE OR REPLACE FUNCTION snowid_internal.matview_settings(matview regclass) RETURNS SETOF text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('ALTER MATERIALIZED VIEW %s ALTER %I SET %s', matview, attname, setting)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid, unnest(ARRAY[
        'STATISTICS ' || nullif(attstattarget, -1),
        '(' || snowid_internal.option_list(attoptions) || ')',
        'COMPRESSION ' || CASE attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
        'STORAGE ' || CASE nullif(attstorage, typstorage) WHEN 'p' THEN 'PLAIN' WHEN 'm' THEN 'MAIN'
                           WHEN 'e' THEN 'EXTERNAL' WHEN 'x' THEN 'EXTENDED' END]) setting
    WHERE attrelid = matview AND attnum > 0 AND setting IS NOT NULL
    UNION ALL
    SELECT format('ALTER TABLE %s REPLICA IDENTITY %s', matview, CASE relreplident WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END)
    FROM pg_class WHERE oid = matview AND relreplident IN ('f', 'n');
$$;
COMMENT ON FUNCTION snowid_internal.matview_settings IS 'what CREATE MATERIALIZED VIEW cannot say of one';

CREATE OR REPLACE FUNCTION snowid_internal.firing_mode(enabled "char") RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE enabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END;
$$;
COMMENT ON FUNCTION snowid_internal.firing_mode IS 'when a trigger or rule fires, as ALTER TABLE takes it';

CREATE OR REPLACE FUNCTION snowid_internal.properties_of(catalog regclass, object oid, owner regrole) RETURNS SETOF text
    LANGUAGE plpgsql STABLE ROWS 3 SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    name text := snowid_internal.sql_name(catalog, object, 0);
    copy record;
BEGIN
    IF name ~ '^(VIEW|MATERIALIZED VIEW|FUNCTION|PROCEDURE|STATISTICS) ' THEN
        RETURN NEXT format('ALTER %s OWNER TO %s', name, owner);
    END IF;
    RETURN QUERY SELECT * FROM snowid_internal.grants_of(catalog, object, owner);
    RETURN QUERY SELECT snowid_internal.labels_of(classid, objid) FROM snowid_internal.parts_of(catalog, object);

    CASE split_part(name, ' ', 1)
    WHEN 'MATERIALIZED' THEN
        RETURN QUERY SELECT * FROM snowid_internal.matview_settings(object);
    WHEN 'INDEX' THEN
        RETURN QUERY SELECT format('ALTER %s SET TABLESPACE %I', name, spcname)
                     FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = object;
        RETURN QUERY SELECT * FROM snowid_internal.index_settings(object);
    WHEN 'STATISTICS' THEN
        RETURN QUERY SELECT format('ALTER %s SET STATISTICS %s', name, stxstattarget)
                     FROM pg_statistic_ext WHERE oid = object AND stxstattarget >= 0;
    WHEN 'RULE' THEN
        RETURN QUERY SELECT format('ALTER TABLE %s %s RULE %I', ev_class::regclass, snowid_internal.firing_mode(ev_enabled), rulename)
                     FROM pg_rewrite WHERE oid = object AND ev_enabled <> 'O';
    WHEN 'TRIGGER' THEN
        -- Each partition has a copy, with a mode and a comment of its own.
        FOR copy IN
            WITH RECURSIVE copies AS (
                SELECT oid, tgrelid, tgname, tgenabled FROM pg_trigger WHERE oid = object
                UNION ALL
                SELECT t.oid, t.tgrelid, t.tgname, t.tgenabled
                FROM copies c JOIN pg_inherits ON inhparent = c.tgrelid
                JOIN pg_trigger t ON t.tgrelid = inhrelid AND t.tgparentid = c.oid
            )
            TABLE copies
        LOOP
            IF copy.tgenabled <> 'O' THEN
                RETURN NEXT format('ALTER TABLE ONLY %s %s TRIGGER %I', copy.tgrelid::regclass,
                                   snowid_internal.firing_mode(copy.tgenabled), copy.tgname);
            END IF;
            RETURN QUERY SELECT * FROM snowid_internal.labels_of(catalog, copy.oid) WHERE copy.oid <> object;
        END LOOP;
    ELSE
    END CASE;
END
$$;
COMMENT ON FUNCTION snowid_internal.properties_of IS 'the statements that make a new object like an old one';
