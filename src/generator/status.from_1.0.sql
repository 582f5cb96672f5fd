-- base/function_tables.since_1.1.sql says why.
ALTER VIEW snowid_status SET SCHEMA snowid_internal;

-- The status has more columns, so its function must go.  The view stays, for its
-- grants and dependents, and status.sql gives it a body again.
CREATE OR REPLACE VIEW snowid_internal.snowid_status AS
    SELECT NULL::integer AS worker_id, NULL::integer AS datacenter_id, NULL::interval AS ahead,
           NULL::bigint AS borrowed_ticks, NULL::bigint AS waits,
           NULL::bigint AS backward_clock_steps, NULL::bigint AS mark_writes,
           NULL::text AS identity_source, NULL::timestamptz AS lease_ends_at,
           NULL::text AS lease_error;
DROP FUNCTION snowid_internal.status();
