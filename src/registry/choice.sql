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

-- Of the worker IDs that have no row, the first in any search's order: it is at an edge, or beside a used one.
CREATE OR REPLACE FUNCTION snowid_internal.unused_worker_ids(edges bigint[], direction integer, busy integer[])
    RETURNS SETOF bigint LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    WITH used (worker_id) AS (SELECT worker_id::bigint FROM snowid_internal.leases UNION ALL SELECT unnest(busy))
    SELECT unnest(edges) UNION SELECT worker_id + direction FROM used EXCEPT TABLE used;
$$;
COMMENT ON FUNCTION snowid_internal.unused_worker_ids IS 'worker IDs that have never been leased';
CALL snowid_internal.initial_privileges('snowid_internal.unused_worker_ids'::regproc);

-- A lease is abandoned if its holder may be gone: it bears the name of a claimant that has
-- restarted, or its expiry was written while our clock was wrong.
CREATE OR REPLACE FUNCTION snowid_internal.is_abandoned(
    lease snowid_internal.leases, claimant text, restarted boolean, clock timestamptz)
    RETURNS boolean LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT lease.token_hash IS NOT NULL
       AND (restarted AND lease.holder = claimant AND lease.address IS NOT DISTINCT FROM inet_client_addr()
            OR lease.ids_until < clock AND lease.expires_at > clock + '1 hour');
$$;
COMMENT ON FUNCTION snowid_internal.is_abandoned IS 'whether a claim may take over a lease that has not expired';
CALL snowid_internal.initial_privileges('snowid_internal.is_abandoned'::regproc);

-- "id_time" is where the claimant's IDs would start if it had the choice, and
-- "busy" has IDs to leave out.  The expiry is NULL for an ID that has no row.
CREATE OR REPLACE FUNCTION snowid_internal.choose_worker_id(
    claimant text, min_worker_id bigint, max_worker_id bigint, id_time timestamptz,
    restarted boolean, clock timestamptz, busy integer[])
    RETURNS TABLE (worker_id integer, expires_at timestamptz)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
#variable_conflict use_column
DECLARE
    search record := snowid_internal.search_order(claimant, min_worker_id, max_worker_id);
    size bigint := max_worker_id - min_worker_id + 1;
    edges bigint[] := ARRAY[search.start, search.half_from, search.half_to, search.half_from - 1,
                            search.half_to + 1, min_worker_id, max_worker_id];

    -- A worker ID that has been used beyond this is spoiled for claimants with a true clock.
    far timestamptz := clock + '1 hour';
    spoiled_count bigint := count(*) FROM snowid_internal.leases
                            WHERE worker_id BETWEEN min_worker_id AND max_worker_id
                              AND ids_until > far AND isfinite(ids_until);

    -- No claimant is dragged further ahead than this.
    latest_start timestamptz := greatest(far, id_time + '1 hour',
                                         id_time + current_setting('snowid.max_clock_skew')::interval);
BEGIN
    RETURN QUERY
        WITH candidates (worker_id, ids_until, expires_at, is_free) AS (
            SELECT worker_id, ids_until, expires_at, expires_at <= clock FROM snowid_internal.leases l
            WHERE (expires_at <= clock OR snowid_internal.is_abandoned(l, claimant, restarted, clock))
              AND worker_id <> ALL (busy) AND ids_until <= latest_start
            UNION ALL
            SELECT snowid_internal.unused_worker_ids(edges, search.direction, busy), 'epoch', NULL, true
        ), judged AS (
            SELECT *, worker_id BETWEEN search.half_from AND search.half_to AS in_half,
                   -- A claimant that is far ahead gets an ID that is spoiled already.  Its
                   -- crash loop may spoil a quarter of them at most.
                   id_time > far AND ids_until > far AND ids_until <= id_time + '1 hour'
                       AND (is_free OR 4 * spoiled_count >= size) AS is_spoiled_alike,
                   -- A lease that seems to have lapsed may have lost its renewals in a failover.
                   is_free AND ids_until <= id_time + '1 s'
                       AND (search.failed_over AND expires_at > clock - interval '1 hour') IS NOT TRUE AS is_fresh
            FROM candidates WHERE worker_id BETWEEN min_worker_id AND max_worker_id
        )
        SELECT worker_id::integer, expires_at FROM judged
        ORDER BY (is_spoiled_alike AND in_half) DESC, is_free DESC,
                 -- Fresh IDs are all alike.  Of the others, take the one that is least ahead.
                 CASE WHEN is_fresh AND NOT (is_spoiled_alike AND in_half) THEN '-infinity' ELSE ids_until END,
                 in_half DESC, (search.direction * (worker_id - search.start) + size) % size
        LIMIT 1;
END
$$;
COMMENT ON FUNCTION snowid_internal.choose_worker_id IS 'the worker ID that a claim should get';
CALL snowid_internal.initial_privileges('snowid_internal.choose_worker_id'::regproc);
