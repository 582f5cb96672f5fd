-- Bringing IDs back to the clock after a leap.

-- It checks its caller itself.  A REVOKE would make the owner's GRANT ON ALL FUNCTIONS fail.
CREATE FUNCTION snowid_reset_clock(worker_id integer DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION snowid_reset_clock(integer) IS
    'brings IDs back to the clock at the next restart, under a new worker ID; for superusers';
