-- Public functions run their helpers, and pg_dump reads the state, as the caller.
CALL snowid_internal.initial_privileges('snowid_internal'::regnamespace, for_public => 'USAGE');
