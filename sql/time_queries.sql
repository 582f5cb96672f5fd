-- Plans of queries on a key's time.  t/planner/differential.pl checks their results.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = postgres;
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA time_test;
GRANT USAGE ON SCHEMA time_test TO regress_snowid_user;
SET search_path = time_test, public;
SET client_min_messages = error; -- a generated time warns unless snowid is preloaded
SET enable_bitmapscan = off;
SET max_parallel_workers_per_gather = 0;
SET random_page_cost = 1.1;

-- A plan's scans, sorts and conditions, in words that all versions share.
CREATE FUNCTION plan_of(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
        CONTINUE WHEN line !~ 'Scan|Cond|Filter|Sort Key|Removed' OR line ~ 'IS NOT NULL|Subquery Scan';
        line := regexp_replace(line, '\(InitPlan \w+\)\.col1|\$\d+', '$n', 'g');
        RETURN NEXT regexp_replace(line, '^[ >-]*|snowid_internal\.|::[a-z_]+( with(out)? time zone| precision)?', '', 'g');
    END LOOP;
END
$$;

CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowid_next(), tenant int, note text);
INSERT INTO events
SELECT snowid_min(timestamptz '2024-01-01' + n * interval '30 min'), n % 100 FROM generate_series(0, 17567) n;
CREATE INDEX ON events (tenant, id);
CREATE TABLE runs (started timestamptz, day date);
INSERT INTO runs VALUES ('2024-12-31 20:00', '2024-06-01');
ANALYZE events, runs;

-- Comparisons.
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) >= '2024-12-31'$$);
SELECT plan_of($$SELECT * FROM events WHERE '2024-01-02' > snowid_time(id)$$);
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) = '2024-06-01'$$);
SELECT plan_of($$SELECT * FROM events WHERE NOT snowid_time(id) <= now() - interval '1 hour'$$);
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) BETWEEN date '2024-06-01' AND timestamp '2024-06-02'$$);
SELECT plan_of($$SELECT * FROM events WHERE tenant = 7 AND (snowid_decode(id)).created_at > '2024-12-01'$$);
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) < '2024-07-01' OR note = ''$$);
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) > (SELECT max(started) FROM runs) ORDER BY id$$);
SELECT plan_of($$SELECT * FROM events WHERE snowid_between(id, (SELECT max(started) FROM runs), 'infinity')$$);
SELECT plan_of($$SELECT * FROM runs LEFT JOIN events ON snowid_time(id) BETWEEN started AND started + '1 hour'$$);
SELECT plan_of($$UPDATE events SET note = '' WHERE snowid_time(id) >= '2024-12-31'$$);
SELECT plan_of($$DELETE FROM events WHERE snowid_time(id) < '2024-01-02'$$);

-- A join on equal times can still be hashed or merged.
SELECT plan_of($$SELECT FROM events a JOIN events b ON snowid_time(a.id) = snowid_time(b.id)$$) ~ '^(Hash|Merge) Cond'
ORDER BY 1 DESC LIMIT 1;

-- Dates.  A zone without clock changes needs no recheck.
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id)::date = '2024-06-01'$$);
SELECT plan_of($$SELECT * FROM events WHERE date_trunc('week', snowid_time(id)) > '2024-12-24'$$);
SELECT plan_of($$SELECT * FROM events WHERE (snowid_time(id) AT TIME ZONE 'UTC')::date = '2024-06-01'$$);
SELECT plan_of($$SELECT * FROM events WHERE timezone('Europe/Paris', snowid_time(id))::date = '2024-06-01'$$);

-- St. John's went back from 00:01 on 7 November 2010 to 23:01 the day before.
CREATE TABLE night AS
SELECT snowid_min(t) AS id FROM generate_series(timestamptz '2010-11-07 02:29Z', '2010-11-07 03:31Z', '30 s') t;
SET TimeZone = 'America/St_Johns';
SELECT count(*) FILTER (WHERE snowid_time(id, 'default')::date = '2010-11-06'),
       (SELECT count(*) FROM night WHERE snowid_time(id, 'default')::date = '2010-11-06'),
       count(*) FILTER (WHERE snowid_time(id, 'default')::date = '2010-11-07'),
       (SELECT count(*) FROM night WHERE snowid_time(id, 'default')::date = '2010-11-07')
FROM night;
SET TimeZone = 'UTC';

-- Left alone: a volatile value, one from the same row, and two zones at once.
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) > clock_timestamp()$$);
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) > to_timestamp(tenant)$$);
SELECT plan_of($$SELECT * FROM events WHERE date_trunc('day', snowid_time(id), 'UTC')::date = '2024-06-01'$$);

-- Order.
SELECT plan_of($$SELECT * FROM events ORDER BY snowid_time(id) LIMIT 10$$);
SELECT plan_of($$SELECT note FROM events ORDER BY snowid_time(id) DESC LIMIT 10 FOR UPDATE$$);
SELECT plan_of($$SELECT * FROM events WHERE tenant = 7 ORDER BY snowid_time(id) DESC, id DESC LIMIT 100$$);
SELECT plan_of($$SELECT * FROM events WHERE (snowid_time(id), id) < ('2024-06-01', 1) ORDER BY snowid_time(id) DESC, id DESC LIMIT 10$$);
SELECT plan_of($$SELECT min(snowid_time(id)), max(snowid_time(id)) FROM events$$);
SELECT min(snowid_time(id)), max(snowid_time(id)) FROM events;

-- Row estimates are those of a column with the same times.
CREATE TABLE plain AS SELECT id, snowid_time(id) AS created_at FROM events;
ANALYZE plain;
CREATE FUNCTION estimate(query text) RETURNS float LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows';
END
$$;
SELECT condition, estimate('SELECT FROM events WHERE ' || format(condition, 'snowid_time(id)'))
                  / estimate('SELECT FROM plain WHERE ' || format(coalesce(as_range, condition), 'created_at'))
                  BETWEEN 0.95 AND 1.05
FROM (VALUES ($$%s < '2024-02-01'$$, NULL), ($$%s BETWEEN '2024-06-01' AND '2024-06-08'$$, NULL),
             ($$%s >= date '2024-12-01'$$, NULL), ($$%s < (SELECT now())$$, NULL),
             ($$%s::date = '2024-06-01'$$, $$%1$s >= '2024-06-01' AND %1$s < '2024-06-02'$$)) v (condition, as_range);

-- Views, and a security barrier.
CREATE VIEW dated AS SELECT *, snowid_time(id) AS created_at FROM events;
CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM dated WHERE note IS NULL;
SELECT plan_of($$SELECT * FROM dated WHERE created_at < '2024-06-01' ORDER BY created_at DESC LIMIT 10$$);
SELECT plan_of($$SELECT * FROM guarded WHERE created_at >= '2024-12-31'$$);

-- A generated column, on a key of a domain's type.
CREATE DOMAIN key AS bigint;
CREATE TABLE posts (id key PRIMARY KEY, created_at timestamptz(3) GENERATED ALWAYS AS (snowid_time(id)) STORED,
                    rounded timestamptz(2) GENERATED ALWAYS AS (snowid_time(id)) STORED);
INSERT INTO posts SELECT id FROM events;
ANALYZE posts;
SELECT plan_of($$SELECT * FROM posts WHERE created_at < '2024-06-01' ORDER BY created_at DESC, id DESC LIMIT 10$$);
SELECT plan_of($$SELECT max(created_at) FROM posts$$);
SELECT plan_of($$SELECT * FROM posts WHERE rounded < '2024-01-02'$$);

-- A cached plan notices when the column stops being one.
PREPARE first_posts AS SELECT count(*) FROM posts WHERE created_at < '2024-01-02';
EXECUTE first_posts;
ALTER TABLE posts ALTER created_at DROP EXPRESSION;
UPDATE posts SET created_at = '2000-01-01' WHERE id = (SELECT max(id) FROM posts);
EXECUTE first_posts;

-- And a connection notices a new one.
CREATE TABLE later AS SELECT id FROM events LIMIT 1;
SELECT count(*) FROM later;
ALTER TABLE later ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED;
SELECT plan_of($$SELECT * FROM later WHERE created_at < '2024-01-02'$$);

-- Row-level security lets the bounds reach the index, and hides what it should.
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON events USING (tenant % 2 = 0);
GRANT SELECT ON events, runs TO regress_snowid_user;
SET ROLE regress_snowid_user;
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) >= '2024-12-31'$$);
SELECT count(*) FROM events WHERE snowid_time(id) >= '2024-12-31';
RESET ROLE;

-- The rewrite neither gets round a REVOKE nor runs into one.
BEGIN;
REVOKE EXECUTE ON FUNCTION snowid_internal.first_id FROM PUBLIC;
SET ROLE regress_snowid_user;
SELECT count(*) FROM events WHERE snowid_time(id) < '2024-01-02';
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowid_internal.first_id TO PUBLIC;
REVOKE EXECUTE ON FUNCTION snowid_time FROM PUBLIC;
SET ROLE regress_snowid_user;
SELECT count(*) FROM events WHERE snowid_time(id) < '2024-01-02';
ROLLBACK;

-- Partitions are pruned when planning, and with parameters when running.
CREATE TABLE parted (id bigint PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (snowid_min('2024-07-01'));
CREATE TABLE late PARTITION OF parted FOR VALUES FROM (snowid_min('2024-07-01')) TO (MAXVALUE);
INSERT INTO parted SELECT id FROM events;
ANALYZE parted;
SELECT plan_of($$SELECT * FROM parted WHERE snowid_time(id) >= '2024-06-30' AND snowid_time(id) < '2024-07-01'$$);
SET plan_cache_mode = force_generic_plan;
PREPARE on_day (date) AS SELECT * FROM parted WHERE snowid_time(id)::date = $1;
SELECT line FROM plan_of($$EXECUTE on_day('2024-07-01')$$) line WHERE line ~ 'Scan|Removed';
RESET plan_cache_mode;

-- The user's own indexes on the time go on being used, also one on a partition or in a condition.
CREATE INDEX by_tenant ON events (tenant, snowid_time(id));
DROP INDEX events_tenant_id_idx;
ANALYZE events;
SELECT plan_of($$SELECT * FROM events WHERE tenant = 7 AND snowid_time(id) >= '2024-12-01'$$);
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) >= '2024-12-31'$$);
CREATE INDEX recent ON events (note) WHERE snowid_time(id) >= '2024-01-31';
SELECT plan_of($$SELECT * FROM events WHERE snowid_time(id) >= '2024-01-31' AND note = ''$$);
CREATE INDEX by_time ON late (snowid_time(id));
ANALYZE late;
SELECT line FROM plan_of($$SELECT * FROM parted WHERE snowid_time(id) >= '2024-12-31'$$) line WHERE line ~ 'Scan';

-- A key outside the layout has no time.  It passes no comparison, and cannot be the earliest.
CREATE TABLE strays AS SELECT unnest(ARRAY[-1, 1, 2 ^ 53]::bigint[]) AS id;
CREATE INDEX ON strays (id);
SELECT id FROM strays WHERE snowid_time(id, 'js53') < 'infinity';
SELECT id FROM strays WHERE snowid_time(id, 'js53') > (SELECT timestamptz '-infinity');
SELECT id FROM strays WHERE snowid_time(id, 'js53')::date < (SELECT current_date);
SELECT id FROM strays WHERE snowid_time(id, (SELECT 'js53'::snowid_layout))::date > '2000-01-01';
SELECT id FROM strays ORDER BY snowid_time(id, 'js53') LIMIT 1;

-- Fields are read without building a row, and are what the row would hold.
CREATE TABLE tweets AS SELECT unnest(ARRAY[1888944671579078978, NULL]) AS id;
EXPLAIN (VERBOSE, COSTS OFF) SELECT (snowid_decode(id)).* FROM tweets;
SELECT (snowid_decode(id)).*, snowid_decode(id) FROM tweets;
SELECT (snowid_decode(id, 'twitter')).*, snowid_decode(id, 'twitter') FROM tweets;
SELECT (snowid_decode(id)).worker_id, sum((snowid_decode(id)).sequence) FROM tweets
GROUP BY ROLLUP (1) HAVING (snowid_decode(id)).worker_id > 0 OR count(*) > 1 ORDER BY 1;
SELECT (snowid_decode(id)).worker_id, count(*) FROM tweets GROUP BY ROLLUP (snowid_decode(id)) ORDER BY 2, 1;
SELECT max((snowid_decode(id)).created_at) FROM posts;
SELECT * FROM (SELECT count((snowid_decode(id)).sequence) OVER (ORDER BY id) FROM tweets) t (n) WHERE n < 2;

-- A cached plan does not outlive the role that it was made for.
REVOKE EXECUTE ON FUNCTION snowid_internal.first_id FROM PUBLIC;
GRANT SELECT ON strays TO regress_snowid_user;
PREPARE later AS SELECT count(*) FROM strays WHERE id >= 0 AND snowid_time(id, 'js53') > (SELECT timestamptz '2000-01-01') AND id < 2;
EXECUTE later;
SET ROLE regress_snowid_user;
EXECUTE later;
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowid_internal.first_id TO PUBLIC;

-- The switch.
SET snowid.enable_rewrite = off;
SELECT plan_of($$SELECT * FROM posts WHERE created_at < '2024-01-02' ORDER BY created_at LIMIT 1$$);
RESET snowid.enable_rewrite;

-- The helpers refuse what the planner would not pass.
SELECT error_of(format($$SELECT snowid_internal.calendar_first_id(%s, true, 'default', '', '', %L)$$, value, steps))
FROM (VALUES ('1', 'date'), ('now()', 'date,date'), ('now()', 'trunc,trunc,trunc,trunc,trunc')) v (value, steps);

SET client_min_messages = warning;
DROP SCHEMA time_test CASCADE;
