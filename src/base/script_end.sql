-- Any role may run a helper, unless the helper's own file has said otherwise.
CREATE PROCEDURE snowid_internal.open_helpers()
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    helper regprocedure;
BEGIN
    FOR helper IN
        SELECT oid FROM pg_proc WHERE pronamespace = 'snowid_internal'::regnamespace
        EXCEPT SELECT objoid FROM pg_init_privs WHERE classoid = 'pg_proc'::regclass
    LOOP
        CALL snowid_internal.initial_privileges(helper, for_public => 'EXECUTE');
    END LOOP;
END
$$;
CALL snowid_internal.open_helpers();

DROP ROUTINE snowid_internal.open_helpers, snowid_internal.catalog_of, snowid_internal.initial_privileges,
    snowid_internal.keep_rows_private;
DROP TABLE snowid_internal.older_objects;
