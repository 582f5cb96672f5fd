-- A restore calls setval.
GRANT UPDATE ON snowid_internal.mark TO pg_database_owner WITH GRANT OPTION;
