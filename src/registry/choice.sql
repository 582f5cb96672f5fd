-- Which worker ID a claim gets.  Any choice is safe while the registry remembers
-- every lease.  A good one keeps the claimant's times true, leaves the pool fit
-- for others, and is still safe after a failover that lost some leases.

CREATE OR REPLACE FUNCTION snowid_internal.own_holder_name() RETURNS text
    AS 'MODULE_PATHNAME', 'snowid_own_holder_name' LANGUAGE c STABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.own_holder_name IS 'the name under which this server would claim';
CALL snowid_internal.initial_privileges('snowid_internal.own_holder_name'::regproc);

-- Each timeline keeps to one half of the range while it can, and the next to the
-- other, so claims that a failover lost are not granted again.  Timelines two
-- apart share a half, and work from its opposite ends.
--
-- Clones that are each their own registry cannot see one another's claims, and
-- can only start at random.
CREATE OR REPLACE FUNCTION snowid_internal.search_order(
    claimant text, min_worker_id bigint, max_worker_id bigint,
    OUT half_from bigint, OUT half_to bigint, OUT start bigint, OUT direction integer,
    OUT failed_over boolean)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT half_from, half_to,
           CASE WHEN claimant = snowid_internal.own_holder_name()
                THEN half_from + uuid_hash(gen_random_uuid())::bit(31)::bigint % (half_to - half_from + 1)
                WHEN direction = 1 THEN half_from ELSE half_to END,
           direction, timeline > 1
    FROM (SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint AS timeline,
                 (min_worker_id + max_worker_id) / 2 AS middle) t,
    LATERAL (SELECT CASE timeline % 2 WHEN 1 THEN min_worker_id
                                      ELSE least(middle + 1, max_worker_id) END AS half_from,
                    CASE timeline % 2 WHEN 1 THEN middle ELSE max_worker_id END AS half_to,
                    CASE WHEN timeline % 4 IN (1, 2) THEN 1 ELSE -1 END AS direction) h;
$$;
COMMENT ON FUNCTION snowid_internal.search_order IS 'where a claim looks first for a worker ID';
CALL snowid_internal.initial_privileges('snowid_internal.search_order'::regproc);

-- "id_time" is where the claimant's IDs would start if it had the choice, and
-- "busy" has IDs to leave out.  The expiry is NULL for an ID that has no row.
CREATE OR REPLACE FUNCTION snowid_internal.choose_worker_id(
    claimant text, min_worker_id bigint, max_worker_id bigint, id_time timestamptz,
    restarted boolean, clock timestamptz, busy integer[])
    RETURNS TABLE (worker_id integer, expires_at timestamptz)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    WITH search AS MATERIALIZED (
        SELECT * FROM snowid_internal.search_order(claimant, min_worker_id, max_worker_id)
    ), known AS (
        SELECT worker_id, ids_until, expires_at, expires_at <= clock AS free,
               -- Its holder may be gone: it bears the claimant's name, or its
               -- expiry was written while our clock was wrong.
               token_hash IS NOT NULL
                   AND (restarted AND h.holder = claimant
                            AND h.address IS NOT DISTINCT FROM inet_client_addr()
                        OR ids_until < clock AND expires_at > clock + '1 hour') AS abandoned,
               ids_until > clock + '1 hour' AND isfinite(ids_until) AS far_ahead
        FROM snowid_internal.leases LEFT JOIN snowid_internal.holders h USING (worker_id)
        WHERE worker_id BETWEEN min_worker_id AND max_worker_id
    ), used AS (
        SELECT worker_id::bigint FROM known UNION ALL SELECT unnest(busy)
    ), unused AS (
        -- The first in the search's order is at an edge, or beside a used one.
        SELECT unnest(ARRAY[start, half_from, half_to, half_from - 1, half_to + 1,
                            min_worker_id, max_worker_id]) AS worker_id FROM search
        UNION SELECT worker_id + direction FROM used, search
        EXCEPT TABLE used
    ), candidates AS (
        SELECT * FROM known WHERE (free OR abandoned) AND worker_id <> ALL (busy)
        UNION ALL
        SELECT worker_id, 'epoch', NULL, true, false, false FROM unused
        WHERE worker_id BETWEEN min_worker_id AND max_worker_id
    )
    SELECT worker_id::integer, expires_at
    FROM candidates, search,
    LATERAL (SELECT worker_id BETWEEN half_from AND half_to AS in_half,
                    max_worker_id - min_worker_id + 1 AS size) place,
    LATERAL (SELECT CASE
        -- A claimant that is far ahead makes an ID useless to others, so it gets
        -- one that is so already.  Its crash loop may use up a quarter at most.
        WHEN far_ahead AND in_half AND id_time > clock + '1 hour' AND ids_until <= id_time + '1 hour'
             AND (free OR 4 * (SELECT count(*) FROM known WHERE far_ahead) >= size) THEN 1
        -- A lease that seems to have lapsed may have lost its renewals in a failover.
        WHEN free AND ids_until <= id_time + '1 s'
             AND (failed_over AND expires_at > clock - interval '1 hour') IS NOT TRUE THEN 2
        WHEN free THEN 3
        ELSE 4 END AS preference) p
    WHERE ids_until <= greatest(id_time, clock) + '1 hour'
       OR ids_until <= id_time + current_setting('snowid.max_clock_skew')::interval
    ORDER BY preference, NOT free, CASE WHEN preference <> 2 THEN ids_until END,
             NOT in_half, (direction * (worker_id - start) + size) % size
    LIMIT 1;
$$;
COMMENT ON FUNCTION snowid_internal.choose_worker_id IS 'the worker ID that a claim should get';
CALL snowid_internal.initial_privileges('snowid_internal.choose_worker_id'::regproc);
