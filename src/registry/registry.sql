-- The registry of worker IDs
--
-- One rule makes it safe, whatever the clocks say: a worker ID's next holder
-- gets only ID times from the last holder's ids_until on.  The registry's clock
-- decides only when a lease may be taken from a holder that has gone quiet.

CREATE OR REPLACE VIEW snowid_registry.leases AS
    SELECT worker_id, holder, address, expires_at OPERATOR(pg_catalog.=) 'infinity' AS reserved,
           ids_from, ids_until, expires_at
    FROM snowid_internal.leases
    WHERE expires_at OPERATOR(pg_catalog.>) pg_catalog.clock_timestamp();
COMMENT ON VIEW snowid_registry.leases IS 'who holds which worker ID, and until when';
CALL snowid_internal.initial_privileges('snowid_registry.leases'::regclass);

CREATE OR REPLACE FUNCTION snowid_internal.token_hash(token uuid) RETURNS bytea
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT sha256(uuid_send(token));
$$;
COMMENT ON FUNCTION snowid_internal.token_hash IS 'a lease''s token as the registry stores it';

CREATE OR REPLACE FUNCTION snowid_internal.max_holder_lead() RETURNS interval
    LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT interval '1 hour';
$$;
COMMENT ON FUNCTION snowid_internal.max_holder_lead IS
    'how far a holder''s clock may be ahead of the registry''s';

CREATE OR REPLACE FUNCTION snowid_internal.commit_durably() RETURNS text
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE WHEN current_setting('synchronous_commit') IN ('off', 'local', 'remote_write')
                THEN set_config('synchronous_commit', 'on', true) END;
$$;
COMMENT ON FUNCTION snowid_internal.commit_durably IS
    'makes this transaction wait for its WAL, since a forgotten lease could be granted twice';

CREATE OR REPLACE FUNCTION snowid_registry.renew(
    token uuid, duration interval DEFAULT '1 minute', ids_until timestamptz DEFAULT NULL)
    RETURNS snowid_registry.lease
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $$
DECLARE
    clock timestamptz := clock_timestamp();
    wanted timestamptz := coalesce(renew.ids_until, clock + duration);
    lease snowid_registry.lease;
BEGIN
    -- Intervals compare as if a year had 360 days, so compare the times.
    IF (clock + duration > clock AND clock + duration <= clock + '48 hours') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('a lease cannot last %L', duration),
            HINT = 'Ask for a positive duration of at most 2 days.';
    END IF;
    IF wanted > clock + duration + snowid_internal.max_holder_lead() THEN
        RAISE datetime_field_overflow USING
            MESSAGE = 'the holder''s ID time is more than an hour ahead of the registry''s clock',
            HINT = 'Correct whichever clock is wrong.';
    END IF;

    PERFORM snowid_internal.commit_durably();

    -- A holder whose clock is behind starts at ids_from, and needs room from there.
    UPDATE snowid_internal.leases l
    SET expires_at = clock + duration,
        ids_until = date_trunc('milliseconds', greatest(
            l.ids_until, wanted, least(l.ids_from, clock) + duration,
            l.ids_from + interval '10 ms'), 'UTC')
    WHERE l.token_hash = snowid_internal.token_hash(token)
    RETURNING l.worker_id, token, l.ids_from, l.ids_until, l.expires_at INTO lease;

    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'no lease has this token',
            DETAIL = 'It was released, or expired and went to another holder.',
            HINT = 'Claim a new lease.';
    END IF;
    RETURN lease;
END
$$;
COMMENT ON FUNCTION snowid_registry.renew IS 'extends a lease';
CALL snowid_internal.initial_privileges('snowid_registry.renew'::regproc);

CREATE OR REPLACE FUNCTION snowid_internal.choose_worker_id(
    claimant text, min_worker_id integer, max_worker_id integer, claimant_time timestamptz,
    restarted boolean)
    RETURNS integer LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    WITH known AS (
        SELECT l.worker_id, l.ids_until, l.expires_at <= clock_timestamp() AS free,
               restarted AND l.holder = claimant
                   AND l.address IS NOT DISTINCT FROM inet_client_addr()
                   AND l.expires_at > clock_timestamp() AND l.token_hash IS NOT NULL AS abandoned
        FROM snowid_internal.leases l
        WHERE l.worker_id BETWEEN min_worker_id AND max_worker_id
    ), unused AS (
        SELECT min_worker_id AS worker_id
        UNION SELECT worker_id + 1 FROM known WHERE worker_id < max_worker_id
        EXCEPT SELECT worker_id FROM known
    ), ready AS (
        SELECT worker_id FROM unused
        UNION ALL
        SELECT worker_id FROM known WHERE free AND ids_until <= claimant_time + interval '1 s'
    )
    SELECT coalesce(
        -- Taking over an abandoned lease means starting ahead of the clock, so one
        -- crash gets a fresh ID.  A loop of them must make do with two.
        (SELECT worker_id FROM known
         WHERE abandoned AND (SELECT count(*) FROM known WHERE abandoned) >= 2
         ORDER BY ids_until LIMIT 1),
        (SELECT min(worker_id) FROM ready),
        (SELECT worker_id FROM known WHERE free OR abandoned ORDER BY ids_until LIMIT 1));
$$;
COMMENT ON FUNCTION snowid_internal.choose_worker_id IS 'the worker ID that a claim should get';

CREATE OR REPLACE FUNCTION snowid_registry.claim(
    holder text, duration interval DEFAULT '1 minute',
    min_worker_id integer DEFAULT 0, max_worker_id integer DEFAULT 1023,
    token uuid DEFAULT gen_random_uuid(), ids_until timestamptz DEFAULT NULL,
    restarted boolean DEFAULT false)
    RETURNS snowid_registry.lease
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $$
DECLARE
    hash bytea := snowid_internal.token_hash(token);
    chosen integer;
BEGIN
    IF holder IS NULL OR token IS NULL
       OR (min_worker_id BETWEEN 0 AND max_worker_id) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'a claim needs a holder, a token and a range of worker IDs',
            HINT = 'Pass no NULL for them, and keep 0 <= min_worker_id <= max_worker_id.';
    END IF;

    -- Repeating a claim renews it, so a lost reply costs nothing.
    WHILE NOT EXISTS (SELECT FROM snowid_internal.leases WHERE token_hash = hash) LOOP
        -- This keeps out other claims only: a renewal or reservation may still get there first.
        LOCK snowid_internal.leases IN SHARE UPDATE EXCLUSIVE MODE;
        chosen := snowid_internal.choose_worker_id(
            holder, min_worker_id, max_worker_id,
            greatest(clock_timestamp(), claim.ids_until - duration), restarted);
        IF chosen IS NULL THEN
            RAISE configuration_limit_exceeded USING
                MESSAGE = format('no worker ID from %s to %s is free', min_worker_id, max_worker_id),
                HINT = 'Widen the range, or see who holds them in snowid_registry.leases.';
        END IF;

        INSERT INTO snowid_internal.leases AS l
        VALUES (chosen, holder, inet_client_addr(), hash, 'epoch', 'epoch', '-infinity')
        ON CONFLICT (worker_id) DO UPDATE
        SET holder = excluded.holder, address = excluded.address,
            token_hash = excluded.token_hash, ids_from = l.ids_until
        WHERE l.expires_at <= clock_timestamp()
           OR (restarted AND l.holder = excluded.holder AND l.token_hash IS NOT NULL);
    END LOOP;
    RETURN snowid_registry.renew(token, duration, ids_until);
END
$$;
COMMENT ON FUNCTION snowid_registry.claim IS 'leases the lowest free worker ID in a range';
CALL snowid_internal.initial_privileges('snowid_registry.claim'::regproc);

CREATE OR REPLACE FUNCTION snowid_registry.release(token uuid, used_until timestamptz DEFAULT NULL)
    RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    UPDATE snowid_internal.leases
    SET holder = NULL, address = NULL, token_hash = NULL, expires_at = '-infinity',
        ids_until = greatest(ids_from, least(
            ids_until, date_trunc('milliseconds', used_until + interval '999 us', 'UTC')))
    WHERE token_hash = snowid_internal.token_hash(token);
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION snowid_registry.release IS
    'ends a lease, giving back ID times from used_until on; false if there was none';
CALL snowid_internal.initial_privileges('snowid_registry.release'::regproc);

CREATE OR REPLACE FUNCTION snowid_registry.reserve(worker_id integer, holder text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF (worker_id >= 0 AND holder IS NOT NULL) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'a reservation needs a worker ID and a holder',
            HINT = 'Pass a worker ID of 0 or more, and a name.';
    END IF;
    PERFORM snowid_internal.commit_durably();

    -- A configured server knows nothing of ranges, so the last one must be over.
    INSERT INTO snowid_internal.leases AS l
    VALUES (worker_id, holder, NULL, NULL, 'epoch', 'infinity', 'infinity')
    ON CONFLICT ON CONSTRAINT leases_pkey DO UPDATE
    SET holder = excluded.holder, address = NULL, token_hash = NULL,
        ids_until = 'infinity', expires_at = 'infinity'
    WHERE greatest(l.expires_at, l.ids_until) <= clock_timestamp()
       OR (l.expires_at = 'infinity' AND l.holder = excluded.holder);

    IF NOT FOUND THEN
        RAISE object_in_use USING
            MESSAGE = format('worker ID %s is in use', worker_id),
            HINT = 'Choose another, or wait until its ids_until in snowid_internal.leases has passed.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_registry.reserve IS 'keeps a configured worker ID from being leased';
CALL snowid_internal.initial_privileges('snowid_registry.reserve'::regproc);

CREATE OR REPLACE FUNCTION snowid_registry.unreserve(worker_id integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    -- We do not know how far its server got, so assume the most we would grant.
    UPDATE snowid_internal.leases l
    SET holder = NULL, expires_at = '-infinity',
        ids_until = date_trunc('second', clock_timestamp() + snowid_internal.max_holder_lead())
    WHERE l.worker_id = unreserve.worker_id AND l.expires_at = 'infinity';
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION snowid_registry.unreserve IS
    'returns a reserved worker ID to the pool; false if it was not reserved';
CALL snowid_internal.initial_privileges('snowid_registry.unreserve'::regproc);
