-- Keeping a table's partitions in step with the clock.

CREATE OR REPLACE FUNCTION snowid_internal.lock_for_maintenance(parent regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    fallback regclass;
BEGIN
    PERFORM snowid_internal.partition_key(parent);
    IF NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = parent) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', parent),
            HINT = 'Maintain its partitions as the role that owns it.';
    END IF;
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot maintain partitions at this isolation level',
            DETAIL = 'The transaction''s snapshot could hide newer partitions and rows.',
            HINT = 'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', parent);

    fallback := snowid_internal.default_partition(parent);
    IF EXISTS (SELECT FROM pg_foreign_table WHERE fallback IN (SELECT pg_partition_ancestors(ftrelid))) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('default partition %s keeps rows in a foreign table', fallback),
            DETAIL = 'PostgreSQL does not check those rows, so a new partition could hide some.',
            HINT = 'Give the foreign table bounds of its own.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.lock_for_maintenance IS
    'makes runs on one table take turns, unless the table cannot be maintained';

-- Autovacuum gives way only to one who has waited for deadlock_timeout, which is too long
-- for a lock that queries queue behind.  None queues behind this one.
CREATE OR REPLACE FUNCTION snowid_internal.displace_autovacuum(parent regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    rel regclass;
BEGIN
    FOR rel IN
        SELECT relid FROM pg_partition_tree(snowid_internal.default_partition(parent))
        UNION SELECT confrelid FROM pg_constraint WHERE contype = 'f' AND conrelid = parent
        UNION SELECT conrelid FROM pg_constraint WHERE contype = 'f' AND confrelid = parent AND conparentid = 0
        ORDER BY 1
    LOOP
        BEGIN
            EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', rel);
        EXCEPTION WHEN insufficient_privilege THEN
            -- Attaching a partition needs no right to lock it.
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.displace_autovacuum IS
    'keeps autovacuum from the other tables that a new partition locks';

CREATE OR REPLACE FUNCTION snowid_internal.maintain_partitions(
    parent regclass, layout snowid_layout, step interval, ahead interval, keep interval, since timestamptz,
    brief_timeout text)
    RETURNS TABLE (action text, partition text, from_ts timestamptz, to_ts timestamptz, detail text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    now timestamptz := snowid_internal.believed_time();
    missing int8range[];
    keys int8range;
BEGIN
    PERFORM snowid_internal.check_schedule(step, ahead, keep, since, now);
    missing := snowid_internal.missing_partitions(parent, layout, step, now - keep, since, now, now + ahead);
    IF missing <> '{}' THEN
        PERFORM snowid_internal.displace_autovacuum(parent);
    END IF;

    -- The waits so far held up nobody, but queries queue behind the locks to come.
    PERFORM set_config('lock_timeout', brief_timeout, true);

    -- A query locks the parent and then the default partition.  Dropping first keeps to that order.
    RETURN QUERY SELECT * FROM snowid_internal.drop_expired(parent, layout, step, now - keep);

    FOREACH keys IN ARRAY missing LOOP
        from_ts := snowid_internal.bound_time(lower(keys), layout);
        to_ts := coalesce(snowid_internal.bound_time(upper(keys), layout), 'infinity');
        partition := snowid_internal.unused_name(parent, snowid_internal.time_label(from_ts, step));
        SELECT * INTO action, detail
        FROM snowid_internal.create_partition(parent, partition, keys, has_begun => from_ts <= now);
        IF action = 'skipped' THEN
            RAISE WARNING 'not creating partition %: %', partition, detail;
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.maintain_partitions IS 'the work of snowid_maintain_partitions';

CREATE OR REPLACE FUNCTION snowid_maintain_partitions(
    table_name regclass, step interval, ahead interval DEFAULT NULL, keep interval DEFAULT NULL,
    time_zone text DEFAULT 'UTC', since timestamptz DEFAULT NULL)
    RETURNS TABLE (action text, partition text, from_ts timestamptz, to_ts timestamptz, detail text)
    -- Naming TimeZone here restores the caller's on return.
    LANGUAGE plpgsql ROWS 10 SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC'
AS $$
DECLARE
    callers_timeout text := current_setting('lock_timeout');
    key record;
BEGIN
    IF num_nulls(table_name, step, time_zone) > 0 THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the table, step and time zone must not be null',
            HINT = 'Leave the time zone out to get UTC.';
    END IF;
    PERFORM snowid_internal.use_time_zone(time_zone);
    step := justify_hours(step);

    PERFORM set_config('lock_timeout', coalesce(nullif(callers_timeout, '0'), '5s'), true);
    PERFORM snowid_internal.lock_for_maintenance(table_name);
    SELECT snowid_internal.partition_layout(table_name) AS layout INTO key;
    RETURN QUERY SELECT * FROM snowid_internal.maintain_partitions(
        table_name, key.layout, step, coalesce(ahead, 3 * step), keep, since,
        brief_timeout => coalesce(nullif(callers_timeout, '0'), '500ms'));
    PERFORM set_config('lock_timeout', callers_timeout, true);
EXCEPTION WHEN lock_not_available THEN
    RAISE lock_not_available USING
        MESSAGE = format('could not get the locks to maintain table %s', table_name),
        DETAIL = 'Nothing was changed.',
        HINT = 'Try again, or set lock_timeout to wait longer.';
END
$$;
COMMENT ON FUNCTION snowid_maintain_partitions(regclass, interval, interval, interval, text, timestamptz) IS
    'makes a table''s partitions for the time ahead, and drops those that have expired';
