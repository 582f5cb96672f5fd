-- The database's owner may run the registry, and dump and restore it with its grants.
-- This file comes last in its folder, after the objects that it names.

-- In an upgrade, GRANT records a DBA's grants as the extension's own.  So the
-- record is put back as it was, with just the new entry.
CREATE PROCEDURE snowid_internal.grant_to_owner(privileges text, object anyelement)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    catalog oid := CASE pg_typeof(object)::text WHEN 'regclass' THEN 'pg_class'
                        WHEN 'regnamespace' THEN 'pg_namespace' ELSE 'pg_proc' END::regclass;
    recorded aclitem[] := initprivs FROM pg_init_privs
                          WHERE (classoid, objoid, objsubid) = (catalog, object::oid, 0);
BEGIN
    EXECUTE format('GRANT %s ON %s %s TO pg_database_owner WITH GRANT OPTION',
                   privileges, replace(type, 'view', 'table'), identity)
            FROM pg_identify_object(catalog, object::oid, 0);
    UPDATE pg_init_privs
    SET initprivs = recorded || ARRAY(
        SELECT entry FROM unnest(initprivs) entry
        WHERE EXISTS (SELECT FROM aclexplode(ARRAY[entry])
                      WHERE grantee = 'pg_database_owner'::regrole
                         OR recorded IS NULL AND grantee = grantor))
    WHERE (classoid, objoid, objsubid) = (catalog, object::oid, 0);
END
$$;

CALL snowid_internal.grant_to_owner('USAGE', 'snowid_registry'::regnamespace);
CALL snowid_internal.grant_to_owner('SELECT', 'snowid_registry.leases'::regclass);
CALL snowid_internal.grant_to_owner('INSERT', 'snowid_internal.leases'::regclass);
CALL snowid_internal.grant_to_owner('SELECT', 'snowid_internal.holders'::regclass);
CALL snowid_internal.grant_to_owner('EXECUTE', 'snowid_registry.claim'::regproc);
CALL snowid_internal.grant_to_owner('EXECUTE', 'snowid_registry.renew'::regproc);
CALL snowid_internal.grant_to_owner('EXECUTE', 'snowid_registry.release'::regproc);
CALL snowid_internal.grant_to_owner('EXECUTE', 'snowid_registry.reserve'::regproc);
CALL snowid_internal.grant_to_owner('EXECUTE', 'snowid_registry.unreserve'::regproc);

DROP PROCEDURE snowid_internal.grant_to_owner;
