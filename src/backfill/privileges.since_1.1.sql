-- Who may backfill: the database's owner, whoever that is at the time, and their grantees.

-- snowid_at checks EXECUTE on this function, and never runs it.  Only the grants of an object's
-- owner can be restored without a superuser, and it would not be safe to give away a C function
-- or the table.
CREATE OR REPLACE FUNCTION snowid_internal.may_backfill() RETURNS boolean LANGUAGE sql RETURN true;
COMMENT ON FUNCTION snowid_internal.may_backfill() IS 'EXECUTE on this lets a role call snowid_at';
ALTER FUNCTION snowid_internal.may_backfill() OWNER TO pg_database_owner;
CALL snowid_internal.initial_privileges('snowid_internal.may_backfill()'::regprocedure);

-- The owner restores and empties the table.
GRANT INSERT, DELETE, TRUNCATE ON snowid_internal.backfill TO pg_database_owner WITH GRANT OPTION;
