-- Cutting time into steps, and naming them, in the zone of the setting TimeZone.

CREATE OR REPLACE FUNCTION snowid_internal.use_time_zone(zone text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    -- PostgreSQL would take "+02:00" and "UTC+2" to lie west of Greenwich.
    IF zone ~* '^\s*([a-z]*\s*[-+]|\d|$)' THEN
        RAISE invalid_parameter_value;
    END IF;
    PERFORM set_config('TimeZone', btrim(zone), true);
EXCEPTION WHEN invalid_parameter_value THEN
    RAISE invalid_parameter_value USING
        MESSAGE = format('"%s" is not the name of a time zone', zone),
        HINT = 'Give a name from pg_timezone_names, such as UTC or Europe/Paris.';
END
$$;
COMMENT ON FUNCTION snowid_internal.use_time_zone IS 'sets TimeZone for the calling function';

CREATE OR REPLACE FUNCTION snowid_internal.step_months(step interval) RETURNS integer
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT 12 * extract(year FROM step) + extract(month FROM step);
$$;
COMMENT ON FUNCTION snowid_internal.step_months IS 'the whole months in a step';

CREATE OR REPLACE FUNCTION snowid_internal.check_schedule(
    step interval, ahead interval, keep interval, since timestamptz, now timestamptz)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    -- Intervals compare as if a year had 360 days.
    IF step NOT BETWEEN '1 hour' AND '366 days' OR step <> date_trunc('minute', step)
       OR snowid_internal.step_months(step) <> 0 AND step <> date_trunc('month', step) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot partition in steps of %s', step),
            HINT = 'Give from an hour to a year, either in months or in days, hours and minutes.';
    END IF;
    IF ahead NOT BETWEEN '0' AND 2000 * step THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot make partitions %s ahead', ahead),
            HINT = 'Give an interval of 0 to 2,000 steps.';
    END IF;
    -- '30' is 30 seconds, and '6m' is 6 minutes.
    IF now - keep > now - interval '1 hour' AND now - keep <> now THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot keep rows for %s', keep),
            HINT = 'Give an hour or more, such as ''30 days'', or ''0'' to drop each partition when it ends.';
    END IF;
    IF since > greatest(now, now()) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot make partitions since %s, which is in the future', since),
            HINT = 'Give a past time. For future partitions, use the argument "ahead".';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.check_schedule IS 'refuses arguments that are likely to be mistakes';

-- Steps count from a Monday that began a year, on the local clock, so that every run finds the same ones.
CREATE OR REPLACE FUNCTION snowid_internal.step_start(step interval, local timestamp) RETURNS timestamp
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE months WHEN 0 THEN date_bin(step, local, origin)
           ELSE origin + step * floor(
               (12 * (extract(year FROM local) - 2001) + extract(month FROM local) - 1) / months) END
    FROM snowid_internal.step_months(step) months, CAST('2001-01-01' AS timestamp) origin;
$$;
COMMENT ON FUNCTION snowid_internal.step_start IS 'the start of the step that holds a local time';

-- Where a zone's clock jumps, local times map to instants out of order, or two to the
-- same one.  So take a margin, and sort the instants.
CREATE OR REPLACE FUNCTION snowid_internal.steps(step interval, first_ts timestamptz, last_ts timestamptz)
    RETURNS SETOF tstzrange LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
AS $$
    SELECT span
    FROM (SELECT tstzrange(local::timestamptz, lead(local::timestamptz) OVER (ORDER BY local::timestamptz))
          FROM generate_series(snowid_internal.step_start(step, first_ts::timestamp - interval '2 days'),
                               last_ts::timestamp + step + interval '2 days', step) local) s (span)
    WHERE span && tstzrange(first_ts, last_ts, '[]');
$$;
COMMENT ON FUNCTION snowid_internal.steps IS 'the steps from the one that holds a time to the one that holds another';

-- As exact as the step, or more so for a partition that starts in the middle of one.
CREATE OR REPLACE FUNCTION snowid_internal.time_label(start timestamptz, step interval) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT to_char(start, CASE
        WHEN local <> date_trunc('hour', local) OR step <> date_trunc('hour', step) THEN 'YYYY_MM_DD_HH24MI'
        WHEN local <> date_trunc('day', local) OR step <> date_trunc('day', step) THEN 'YYYY_MM_DD_HH24'
        WHEN local <> date_trunc('month', local) OR step <> date_trunc('month', step) THEN 'YYYY_MM_DD'
        WHEN local <> date_trunc('year', local) OR step <> date_trunc('year', step) THEN 'YYYY_MM'
        ELSE 'YYYY' END)
    FROM CAST(start AS timestamp) local;
$$;
COMMENT ON FUNCTION snowid_internal.time_label IS 'the time in a partition''s name';

-- Reads time_label's forms, and those that people write, such as y2027m01 and p20270104.
CREATE OR REPLACE FUNCTION snowid_internal.named_time(partition regclass) RETURNS timestamp
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT make_date(part[1], 1, 1) + make_interval(
        months => coalesce(part[2] - 1, 0), days => coalesce(part[3] - 1, 0),
        hours => coalesce(part[4], 0), mins => coalesce(part[5], 0))
    FROM pg_class, CAST(regexp_match(relname,
        '(?:^|[^0-9])(19[0-9]{2}|2[0-9]{3})(?:[-_m]*(0[1-9]|1[0-2])(?:[-_d]*([0-3][0-9])'
        '(?:[-_h]+([0-2][0-9])([0-5][0-9])?(?:00)?)?)?)?(?:_v[0-9]+)?[^0-9]*$') AS integer[]) part
    WHERE oid = partition;
$$;
COMMENT ON FUNCTION snowid_internal.named_time IS 'the local time that ends a partition''s name, or NULL';
