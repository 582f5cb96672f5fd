-- The registry of worker IDs
--
-- One rule makes it safe, whatever the clocks say: a worker ID's next holder
-- gets only ID times from the last holder's ids_until on.  The registry's clock
-- decides only when a lease may be taken from a holder that has gone quiet.

CREATE OR REPLACE VIEW snowid_registry.leases AS
    SELECT worker_id, holder, address, expires_at OPERATOR(pg_catalog.=) 'infinity' AS reserved,
           ids_from, ids_until, expires_at
    FROM snowid_internal.leases
    WHERE expires_at OPERATOR(pg_catalog.>) snowid_internal.believed_time();
COMMENT ON VIEW snowid_registry.leases IS 'who holds which worker ID, and until when';
CALL snowid_internal.initial_privileges('snowid_registry.leases'::regclass);

SELECT pg_catalog.pg_extension_config_dump('snowid_internal.leases', '');
CALL snowid_internal.keep_rows_private('snowid_internal.leases');

CREATE OR REPLACE FUNCTION snowid_internal.token_hash(token uuid) RETURNS bytea
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT sha256(uuid_send(token));
$$;
COMMENT ON FUNCTION snowid_internal.token_hash IS 'a lease''s token as the registry stores it';

CREATE OR REPLACE FUNCTION snowid_internal.commit_durably() RETURNS text
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    -- Only a warning tells the caller that a commit gave up on its standby.
    SELECT set_config('client_min_messages', 'warning', true)
    WHERE current_setting('client_min_messages') = 'error';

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
    clock timestamptz := snowid_internal.believed_time();
    wanted timestamptz := coalesce(renew.ids_until, clock + duration);
    lease snowid_registry.lease;
BEGIN
    -- Intervals compare as if a year had 360 days, so compare the times.
    IF (clock + duration > clock AND clock + duration <= clock + '48 hours') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('a lease cannot last %L', duration),
            HINT = 'Ask for a positive duration of at most 2 days.';
    END IF;
    IF NOT isfinite(wanted) THEN
        RAISE datetime_field_overflow USING
            MESSAGE = 'a lease''s range must end',
            HINT = 'Pass a finite ids_until, or none.';
    END IF;

    PERFORM snowid_internal.commit_durably();

    -- A holder whose clock is behind starts at ids_from, and needs room from there.
    UPDATE snowid_internal.leases l
    SET expires_at = clock + duration,
        ids_until = date_trunc('milliseconds', greatest(
            l.ids_until, wanted, l.ids_from + greatest(duration, '10 ms')), 'UTC')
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

-- False if another transaction has the row, and is slow to commit.  Otherwise the
-- ID is taken, unless a claim, renewal or reservation has got there first.
CREATE OR REPLACE FUNCTION snowid_internal.try_to_take(
    chosen integer, chosen_expiry timestamptz, claimant text, hash bytea)
    RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '250ms'
AS $$
BEGIN
    INSERT INTO snowid_internal.leases AS l
    VALUES (chosen, claimant, inet_client_addr(), hash, 'epoch', 'epoch', '-infinity')
    ON CONFLICT (worker_id) DO UPDATE
    SET holder = claimant, address = excluded.address, token_hash = hash, ids_from = l.ids_until
    WHERE l.expires_at = chosen_expiry;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;
COMMENT ON FUNCTION snowid_internal.try_to_take IS 'one attempt of a claim';
CALL snowid_internal.initial_privileges('snowid_internal.try_to_take'::regproc);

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
    clock timestamptz;
    chosen record;
    busy integer[] := '{}';
BEGIN
    IF holder IS NULL OR token IS NULL
       OR (min_worker_id BETWEEN 0 AND max_worker_id) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'a claim needs a holder, a token and a range of worker IDs',
            HINT = 'Pass no NULL for them, and keep 0 <= min_worker_id <= max_worker_id.';
    END IF;

    -- Repeating a claim renews it, so a lost reply costs nothing.
    WHILE NOT EXISTS (SELECT FROM snowid_internal.leases WHERE token_hash = hash) LOOP
        clock := snowid_internal.believed_time();
        SELECT * INTO chosen FROM snowid_internal.choose_worker_id(
            holder, min_worker_id, max_worker_id, coalesce(claim.ids_until - duration, clock),
            restarted, clock, busy);
        IF NOT FOUND THEN
            RAISE configuration_limit_exceeded USING
                MESSAGE = format('no worker ID from %s to %s is free', min_worker_id, max_worker_id),
                DETAIL = 'Each is held, or has been used for times more than snowid.max_clock_skew ahead.',
                HINT = 'Widen the range, or see who holds them in snowid_registry.leases.';
        END IF;

        CONTINUE WHEN snowid_internal.try_to_take(chosen.worker_id, chosen.expires_at, holder, hash);
        busy := busy || chosen.worker_id;
        IF cardinality(busy) >= 20 THEN
            RAISE lock_not_available USING
                MESSAGE = 'the claim is held up by others that have not committed',
                HINT = 'Commit each claim at once, and check the registry''s synchronous standby.';
        END IF;
    END LOOP;
    RETURN snowid_registry.renew(token, duration, ids_until);
END
$$;
COMMENT ON FUNCTION snowid_registry.claim IS 'leases a free worker ID in a range';
CALL snowid_internal.initial_privileges('snowid_registry.claim'::regproc);

CREATE OR REPLACE FUNCTION snowid_registry.release(token uuid, used_until timestamptz DEFAULT NULL)
    RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    UPDATE snowid_internal.leases
    SET token_hash = NULL, expires_at = '-infinity',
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
    WHERE greatest(l.expires_at, l.ids_until) <= snowid_internal.believed_time()
       OR l.expires_at = 'infinity' AND (l.holder <> excluded.holder) IS NOT TRUE;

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
    -- We do not know how far its server got, so allow for a fast clock.
    UPDATE snowid_internal.leases l
    SET expires_at = '-infinity',
        ids_until = date_trunc('second', snowid_internal.believed_time() + interval '1 hour')
    WHERE l.worker_id = unreserve.worker_id AND l.expires_at = 'infinity';
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION snowid_registry.unreserve IS
    'returns a reserved worker ID to the pool; false if it was not reserved';
CALL snowid_internal.initial_privileges('snowid_registry.unreserve'::regproc);
