-- Who may backfill: the database's owner, whoever that is at the time, and their grantees.

-- snowid_at checks EXECUTE on this function, and never runs it.  Only the grants of an object's
-- owner can be restored without a superuser, and it would not be safe to give away a C function
-- or the table.
CREATE OR REPLACE FUNCTION snowid_internal.may_backfill() RETURNS boolean LANGUAGE sql RETURN true;
COMMENT ON FUNCTION snowid_internal.may_backfill() IS 'EXECUTE on this lets a role call snowid_at';
ALTER FUNCTION snowid_internal.may_backfill() OWNER TO pg_database_owner;
CALL snowid_internal.initial_privileges('snowid_internal.may_backfill()'::regprocedure);

-- The owner restores and empties the table, with INSERT, DELETE and TRUNCATE.  In an upgrade,
-- GRANT would record a DBA's grants as the extension's own, so this adds just the one entry.
CREATE PROCEDURE snowid_internal.open_backfill_to_owner()
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    ledger oid := 'snowid_internal.backfill'::regclass;
    entry aclitem := format('pg_database_owner=adD/%s', relowner::regrole)::aclitem
                     FROM pg_class WHERE oid = ledger;
BEGIN
    UPDATE pg_class SET relacl = relacl || entry WHERE oid = ledger AND NOT relacl @> entry;
    UPDATE pg_init_privs SET initprivs = initprivs || entry
    WHERE (classoid, objoid, objsubid) = ('pg_class'::regclass, ledger, 0) AND NOT initprivs @> entry;
END
$$;
CALL snowid_internal.open_backfill_to_owner();
DROP PROCEDURE snowid_internal.open_backfill_to_owner();
