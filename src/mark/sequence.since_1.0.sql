-- The database's mark; see sequence.c.

-- The increment makes nextval fail.  Whoever may call setval may call that too, and
-- it would count the tag down into another run's, which is trusted at any lead.
CREATE SEQUENCE snowid_internal.mark
    INCREMENT -9223372036854775807 MINVALUE 0 MAXVALUE 9223372036854775807 START 0;
COMMENT ON SEQUENCE snowid_internal.mark IS
    'a time, in Unix milliseconds, that no ID generated in this database has reached';
SELECT pg_catalog.pg_extension_config_dump('snowid_internal.mark', '');

-- pg_dump reads it as whichever role dumps.
CALL snowid_internal.initial_privileges('snowid_internal.mark'::regclass, for_public => 'SELECT');
