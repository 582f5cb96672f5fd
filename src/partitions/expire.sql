-- Dropping the partitions that have expired.
--
-- Bounds are keys, and read as other times once the column has another layout.  So only a
-- partition's name, which survives dumps and renames of its table, can confirm their times.

-- Zones differ by up to 26 hours.  A name in another zone than this run's looks just like an epoch
-- that has moved by less, so its partition waits that long.
CREATE OR REPLACE FUNCTION snowid_internal.time_doubt(
    partition regclass, keys int8range, layout snowid_layout, step interval, cutoff timestamptz)
    RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    named timestamp := snowid_internal.named_time(partition);
    from_ts timestamptz := snowid_internal.bound_time(lower(keys), layout);
    to_ts timestamptz := snowid_internal.bound_time(upper(keys), layout);
    zone_minutes numeric := extract(epoch FROM named) / 60 - floor(extract(epoch FROM from_ts) / 60);
BEGIN
    RETURN CASE
        WHEN lower_inf(keys) OR lower(keys) < snowid_internal.first_dated_id(layout)
            THEN 'it can hold keys that have no time'
        WHEN named = date_trunc('minute', from_ts::timestamp)
            THEN NULL
        WHEN zone_minutes BETWEEN -12 * 60 AND 14 * 60 AND zone_minutes % 15 = 0
            THEN CASE WHEN to_ts + interval '26 hours' > cutoff
                      THEN 'its name is for another time zone, so it stays 26 hours longer' END
        WHEN named IS NOT NULL
            THEN format('its name says %s, but in layout %s it starts at %s', named, layout, from_ts)
        -- This epoch is at an odd millisecond, so another layout's round times are not round in it.
        WHEN snowid_internal.bound_time(0, layout) = snowid_internal.bound_time(0, 'default')
             AND extract(epoch FROM from_ts) % 60 = 0 AND extract(epoch FROM to_ts) % 60 = 0
            THEN NULL
        ELSE format('its name has no time; if its keys are in layout %s, end the name with _%s',
                    layout, snowid_internal.time_label(from_ts, step)) END;
END
$$;
COMMENT ON FUNCTION snowid_internal.time_doubt IS
    'why a partition could hold rows from after a time, although its bounds say not; or NULL';

CREATE OR REPLACE FUNCTION snowid_internal.drop_partition(parent regclass, partition regclass, keys int8range)
    -- With row_security off, a policy that could hide a referring row is an error.
    RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    referring_key text;
BEGIN
    -- DETACH has the last word on this, but locks the parent while it looks.
    referring_key := snowid_internal.referring_key(parent, keys);
    IF referring_key IS NOT NULL THEN
        RETURN referring_key || ' refers to its rows';
    END IF;
    EXECUTE format('ALTER TABLE %s DETACH PARTITION %s', parent, partition);
    EXECUTE format('DROP TABLE %s', partition);
    RETURN NULL;
EXCEPTION
    WHEN lock_not_available THEN
        RAISE;
    WHEN foreign_key_violation OR dependent_objects_still_exist OR insufficient_privilege
         OR wrong_object_type OR object_not_in_prerequisite_state THEN
        RETURN SQLERRM;
END
$$;
COMMENT ON FUNCTION snowid_internal.drop_partition IS 'drops a partition, or says why it must stay';

CREATE OR REPLACE FUNCTION snowid_internal.drop_expired(
    parent regclass, layout snowid_layout, step interval, cutoff timestamptz)
    RETURNS TABLE (action text, partition text, from_ts timestamptz, to_ts timestamptz, detail text)
    LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    expired regclass;
    keys int8range;
    reason_to_stop text;
    -- Each drop holds several locks until commit, so a backlog could use up the server's.
    most_drops CONSTANT integer := 100;
    drops integer := 0;
BEGIN
    -- Those that only their names call expired are always in doubt.  They are here to be reported.
    FOR expired, keys, from_ts, to_ts IN
        SELECT * FROM snowid_internal.partition_bounds(parent, layout) p
        WHERE CASE WHEN p.to_ts <= cutoff THEN true
                   WHEN p.keys IS NOT NULL AND snowid_internal.named_time(p.partition) + step <= cutoff
                       THEN snowid_internal.time_doubt(p.partition, p.keys, layout, step, 'infinity') IS NOT NULL END
        ORDER BY p.keys
    LOOP
        partition := expired;

        -- A drop can wait for the next run, and must not cost this one its new partitions.
        BEGIN
            detail := coalesce(snowid_internal.time_doubt(expired, keys, layout, step, cutoff), reason_to_stop,
                               snowid_internal.drop_partition(parent, expired, keys));
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            reason_to_stop := 'another transaction holds a lock that the drop needs';
            detail := reason_to_stop;
        END;
        action := CASE WHEN detail IS NULL THEN 'dropped' ELSE 'kept' END;
        drops := drops + (action = 'dropped')::integer;
        IF action = 'kept' THEN
            RAISE WARNING 'keeping partition %: %', partition, detail;
        ELSIF drops = most_drops THEN
            reason_to_stop := format('a run drops at most %s, so it waits for the next', most_drops);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.drop_expired IS 'drops the partitions that are sure to end by a time';
