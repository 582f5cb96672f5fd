-- What every update does last.

CREATE PROCEDURE snowid_internal.finish_update()
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    EXECUTE 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ')
            FROM pg_proc WHERE pronamespace = 'snowid_internal'::regnamespace AND proname = 'old_' || oid;
    EXECUTE coalesce('DROP TYPE ' || string_agg(oid::regtype::text, ', '), '')
            FROM pg_type WHERE typnamespace = 'snowid_internal'::regnamespace AND typname = 'old_' || oid;

    -- A GRANT in a script records the object's whole list as the extension's own, and pg_dump
    -- would then leave out what a DBA had granted.  Only the database owner's entry is new.
    UPDATE pg_init_privs p
    SET initprivs = ARRAY(
        SELECT entry FROM unnest(old.initprivs) entry
        WHERE NOT EXISTS (SELECT FROM aclexplode(ARRAY[entry]) WHERE grantee = 'pg_database_owner'::regrole)
        UNION ALL
        SELECT entry FROM unnest(p.initprivs) entry
        WHERE EXISTS (SELECT FROM aclexplode(ARRAY[entry])
                      WHERE grantee = 'pg_database_owner'::regrole OR old.initprivs IS NULL AND grantee = grantor))
    FROM (SELECT classid, objid FROM snowid_internal.older_objects
          UNION ALL SELECT tableoid, oid FROM pg_namespace WHERE nspname = 'snowid_registry') o
    LEFT JOIN snowid_internal.older_privileges old ON (old.classoid, old.objoid, old.objsubid) = (classid, objid, 0)
    WHERE (p.classoid, p.objoid, p.objsubid) = (classid, objid, 0) AND p.initprivs IS DISTINCT FROM old.initprivs;
END
$$;
CALL snowid_internal.finish_update();

DROP ROUTINE snowid_internal.set_helpers_aside, snowid_internal.add_arguments, snowid_internal.finish_update;
DROP TABLE snowid_internal.older_privileges;
