-- Bringing IDs back to the clock after a leap.

CREATE OR REPLACE FUNCTION snowid_reset_clock() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowid_reset_clock() IS
    'brings the IDs of all databases back to the clock; for superusers';
CALL snowid_internal.initial_privileges('snowid_reset_clock()'::regprocedure);
