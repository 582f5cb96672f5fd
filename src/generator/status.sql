-- snowid_status.

CREATE OR REPLACE FUNCTION snowid_internal.status(
    OUT worker_id integer, OUT datacenter_id integer, OUT ahead interval,
    OUT borrowed_ticks bigint, OUT waits bigint, OUT backward_clock_steps bigint,
    OUT mark_writes bigint, OUT identity_source text, OUT lease_ends_at timestamptz,
    OUT lease_error text, OUT doubted_step interval, OUT horizon_lag interval,
    OUT horizon_pid integer, OUT horizon_xid xid)
    AS 'MODULE_PATHNAME', 'snowid_status' LANGUAGE c VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.status IS 'the row of snowid_status';

CREATE OR REPLACE VIEW snowid_internal.snowid_status AS SELECT * FROM snowid_internal.status();
COMMENT ON VIEW snowid_internal.snowid_status IS
    'this server''s identity, lead over the clock and counts since start-up';
CALL snowid_internal.initial_privileges('snowid_internal.snowid_status'::regclass,
                                        for_public => 'SELECT');
