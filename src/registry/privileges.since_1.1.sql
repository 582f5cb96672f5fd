-- The database's owner may run the registry, restore it and empty it.
GRANT USAGE ON SCHEMA snowid_registry TO pg_database_owner WITH GRANT OPTION;
GRANT EXECUTE ON FUNCTION snowid_registry.claim, snowid_registry.renew, snowid_registry.release,
    snowid_registry.reserve, snowid_registry.unreserve TO pg_database_owner WITH GRANT OPTION;
GRANT SELECT ON snowid_registry.leases TO pg_database_owner WITH GRANT OPTION;
GRANT INSERT, DELETE, TRUNCATE ON snowid_internal.leases TO pg_database_owner WITH GRANT OPTION;
