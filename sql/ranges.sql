SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

SELECT snowid_min('2025-02-10 13:34:39.2569'), snowid_max('2025-02-10 13:34:39.2569');
SELECT snowid_min('2010-11-04 01:42:54.657'), snowid_max('2080-07-10 17:30:30.208999');
SELECT snowid_min('2014-09-01 00:00:00.019', 'sonyflake'), snowid_max('2014-09-01 00:00:00.019', 'sonyflake');
SELECT snowid_min('2010-11-04 01:42:54.656999');
SELECT error_of($$SELECT snowid_max('2080-07-10 17:30:30.209')$$), error_of($$SELECT snowid_min('-infinity')$$);

-- snowid_between equals its definition around every edge, NULLs included.
WITH layouts AS (
    SELECT name::snowid_layout AS layout, ends_at FROM snowid_layouts
    WHERE name IN ('default', 'js53', 'sonyflake', 'yitter')
), edges AS (
    SELECT layout, ARRAY[snowid_time(0, layout), '2024-01-01', ends_at - interval '1 us'] AS times FROM layouts
), cases AS (
    SELECT layout,
           ARRAY(SELECT unnest(ARRAY[snowid_min(t, layout), snowid_max(t, layout)]) FROM unnest(times) t)
               || NULL::bigint AS ids,
           ARRAY(SELECT t + us * interval '1 us'
                 FROM unnest(times) t, unnest('{-10000,-1000,-999,-1,0,1,2,999,1000,10000}'::int[]) us)
               || '{-infinity,infinity,4713-01-01 BC,294276-12-31,NULL}'::timestamptz[] AS bounds
    FROM edges
)
SELECT count(*) AS tried, count(*) FILTER (WHERE snowid_between(id, a, b, layout)) AS inside,
       count(*) FILTER (WHERE snowid_between(id, a, b, layout) IS DISTINCT FROM
                              (snowid_time(id, layout) >= a AND snowid_time(id, layout) < b)) AS wrong
FROM cases, unnest(ids) id, unnest(bounds) a, unnest(bounds) b;

-- It uses the key and prunes partitions.
CREATE TEMP TABLE events (id bigint PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TEMP TABLE january PARTITION OF events FOR VALUES FROM (MINVALUE) TO (snowid_min('2024-02-01'));
CREATE TEMP TABLE february PARTITION OF events
    FOR VALUES FROM (snowid_min('2024-02-01')) TO (snowid_min('2024-03-01'));
CREATE TEMP TABLE later PARTITION OF events FOR VALUES FROM (snowid_min('2024-03-01')) TO (MAXVALUE);
INSERT INTO events SELECT snowid_min(t) FROM generate_series(timestamptz '2024-01-01', '2024-04-01', '10 min') t;
ANALYZE events;
SET enable_bitmapscan = off;
SET enable_seqscan = off;

EXPLAIN (COSTS OFF) SELECT * FROM events WHERE snowid_between(id, '2024-02-01', '2024-03-01');
SELECT count(*) FROM events WHERE snowid_between(id, '2024-02-01', '2024-03-01');
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE snowid_between(id, now() - interval '1 hour', now());

SET plan_cache_mode = force_generic_plan;
PREPARE in_range AS SELECT * FROM events WHERE snowid_between(id, $1, $2);
EXPLAIN (COSTS OFF) EXECUTE in_range('2024-02-10', '2024-02-11');

-- The least key that has a time.  A layout that is young has few without one.
SELECT snowid_internal.first_dated_id('default') = 2 ^ 53 AS in_default,
       snowid_time(snowid_internal.first_dated_id(young), young) < current_date - 9 AS in_young,
       snowid_internal.first_dated_id('time:41 sequence:12 epoch:2150-01-01') = 2 ^ 31 AS not_begun
FROM CAST('time:41 worker:10 sequence:12 epoch:' || to_char(current_date - 11, 'YYYY-MM-DD') AS snowid_layout) young;
