-- base/function_tables.since_1.1.sql says why this is a foreign table.
CREATE FOREIGN TABLE snowid_status (
    worker_id integer, datacenter_id integer, ahead interval, borrowed_ticks bigint, waits bigint,
    backward_clock_steps bigint, mark_writes bigint, identity_source text, lease_ends_at timestamptz,
    lease_error text, doubted_step interval, horizon_lag interval, horizon_pid integer, horizon_xid xid)
    SERVER snowid_internal OPTIONS (function 'status');
COMMENT ON FOREIGN TABLE snowid_status IS 'this server''s identity, lead over the clock and counts since start-up';
CALL snowid_internal.initial_privileges('snowid_status'::regclass, for_public => 'SELECT');
