-- How the scripts give privileges.  script_end.sql drops what this file creates.

-- Empty in an install.  Schemas are left out, since it makes snowid_internal before this table.
CREATE TABLE snowid_internal.older_objects AS
    SELECT classid, objid FROM pg_catalog.pg_depend
    WHERE deptype OPERATOR(pg_catalog.=) 'e'
      AND classid OPERATOR(pg_catalog.<>) 'pg_catalog.pg_namespace'::regclass::oid;

-- An "object" here is a regclass, regnamespace, regproc or regprocedure.
CREATE FUNCTION snowid_internal.catalog_of(object anyelement) RETURNS regclass
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE pg_typeof(object) WHEN 'regclass'::regtype THEN 'pg_class'
                WHEN 'regnamespace'::regtype THEN 'pg_namespace' ELSE 'pg_proc' END::regclass;
$$;

-- Leaves an older object alone, with whatever a DBA has granted and revoked.
CREATE PROCEDURE snowid_internal.initial_privileges(object anyelement, for_public text DEFAULT NULL)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    catalog regclass := snowid_internal.catalog_of(object);
    target text := CASE catalog WHEN 'pg_namespace'::regclass THEN 'SCHEMA '
                        WHEN 'pg_proc'::regclass THEN 'ROUTINE ' ELSE 'TABLE ' END
                   || (pg_identify_object(catalog, object::oid, 0)).identity;
BEGIN
    IF (catalog, object::oid) IN (TABLE snowid_internal.older_objects) THEN
        RETURN;
    END IF;

    -- ALTER DEFAULT PRIVILEGES may have granted more than we mean to.
    EXECUTE format('REVOKE ALL ON %s FROM %s', target, concat_ws(', ', 'PUBLIC', (
        SELECT string_agg(DISTINCT grantee::regrole::text, ', ')
        FROM pg_default_acl, aclexplode(defaclacl)
        WHERE grantee <> 0 AND pg_get_userbyid(grantee) <> current_user)));
    IF for_public IS NOT NULL THEN
        EXECUTE format('GRANT %s ON %s TO PUBLIC', for_public, target);
    END IF;
END
$$;
