-- The database's mark; see sequence.c.

CREATE SEQUENCE snowid_internal.mark MINVALUE 0;
COMMENT ON SEQUENCE snowid_internal.mark IS
    'a time, in Unix milliseconds, that no ID generated in this database has reached';
SELECT pg_catalog.pg_extension_config_dump('snowid_internal.mark', '');

-- pg_dump reads it as whichever role dumps.
CALL snowid_internal.initial_privileges('snowid_internal.mark'::regclass, for_public => 'SELECT');
