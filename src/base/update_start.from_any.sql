-- What every update does first.  update_end.from_any.sql finishes each step.

CREATE TABLE snowid_internal.older_privileges AS TABLE pg_catalog.pg_init_privs;

-- Helpers in SQL hold no data and come and go, so they make way for new ones.  They cannot be
-- dropped before the public functions that call them have been replaced.
CREATE PROCEDURE snowid_internal.set_helpers_aside()
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    helper record;
BEGIN
    FOR helper IN
        SELECT classid, objid FROM snowid_internal.older_objects
        JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid) JOIN pg_language l ON l.oid = prolang
        WHERE pronamespace = 'snowid_internal'::regnamespace AND lanname <> 'c' AND proname <> 'may_backfill'
        UNION ALL
        SELECT classid, objid FROM snowid_internal.older_objects
        JOIN pg_class c ON (classid, objid) = ('pg_type'::regclass, reltype)
        WHERE relnamespace = 'snowid_internal'::regnamespace AND relkind = 'c'
    LOOP
        EXECUTE format('ALTER %s %s RENAME TO %I', type, identity, 'old_' || helper.objid)
                FROM pg_identify_object(helper.classid, helper.objid, 0);
    END LOOP;
END
$$;
CALL snowid_internal.set_helpers_aside();

-- Lets CREATE OR REPLACE add arguments that have defaults.  Dropping the function would lose a DBA's
-- grants, and fail if a view or function calls it.  Those calls get the defaults when they are planned.
CREATE PROCEDURE snowid_internal.add_arguments(function regprocedure, VARIADIC types regtype[])
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    UPDATE pg_proc
    SET proargtypes = array_to_string(proargtypes::oid[] || types::oid[], ' ')::oidvector,
        pronargs = pronargs + cardinality(types), pronargdefaults = 0, proargdefaults = NULL
    WHERE oid = function;
$$;
