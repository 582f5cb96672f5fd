SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

SELECT worker_id AS worker FROM snowid_status \gset
SET ROLE regress_snowid_user;

-- An ordinary role needs a grant.
SELECT snowid_at('2015-01-01');
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowid_internal.may_backfill TO regress_snowid_user;
SET ROLE regress_snowid_user;

-- A tick's backfill slice is used in order from near its start, and then all of the next tick's.
SELECT created_at, min(sequence), max(sequence), count(DISTINCT id), bool_and(worker_id = :worker) AS our_worker
FROM (SELECT snowid_at('2015-01-01 00:00:00.0009') FROM generate_series(1, 130) OFFSET 0) s (id), snowid_decode(id)
GROUP BY 1 ORDER BY 1;

-- Later calls go on from there, from whichever of those ticks they start.
SELECT created_at, sequence FROM snowid_decode(snowid_at('2015-01-01 00:00:00.001'));
SELECT created_at, sequence FROM snowid_decode(snowid_at('2015-01-01'));
SELECT created_at, sequence FROM snowid_decode(snowid_at('2015-01-01 00:00:00.003'));

-- A call that is rolled back gives its slot back.
BEGIN;
SELECT sequence FROM snowid_decode(snowid_at('2016-01-01'));
SAVEPOINT attempt;
SELECT sequence FROM snowid_decode(snowid_at('2016-01-01'));
ROLLBACK TO attempt;
COMMIT;
SELECT sequence FROM snowid_decode(snowid_at('2016-01-01'));

-- Crowded times in mixed order: no repeat, none early, and no slot skipped.
\set narrow '''time:39 sequence:4 worker:16 epoch:2014-09-01 tick:10ms'''
CREATE TEMP TABLE crowd AS
SELECT t, snowid_at(t, :narrow) AS id
FROM (SELECT timestamptz '2017-01-01' + (n * 7919 % 300) * interval '10 ms' FROM generate_series(0, 4999) n) s (t);
SELECT count(DISTINCT id), bool_and(created_at >= t) AS none_early, min(sequence), max(created_at)
FROM crowd, snowid_decode(id, :narrow);

-- Rows with a time each spread evenly over id % 16, whatever the times' precision.
-- They cannot where the slice is smaller than that, or the worker has the low bits.
SELECT name, count(DISTINCT shard) AS shards, max(ids) < 2 * min(ids) AS even
FROM (SELECT name, step, snowid_at(timestamptz '2021-01-01' + n * step, name::snowid_layout) % 16 AS shard, count(*) AS ids
      FROM unnest(ARRAY['default', 'bulk', 'instagram', 'js53', 'yitter', 'sonyflake']) name,
           unnest('{16 ms, 1 s, 1 day}'::interval[]) step, generate_series(1, 2000) n
      GROUP BY 1, 2, 3) shards
GROUP BY 1 ORDER BY 1;

-- Calls that fill the present tick wait for the next, and never run ahead of the clock.
CREATE TEMP TABLE present AS
SELECT id, clock_timestamp() AS returned_at
FROM (SELECT snowid_at(now(), 'js53') FROM generate_series(1, 500) OFFSET 0) s (id);
SELECT count(DISTINCT id), bool_and(snowid_time(id, 'js53') <= returned_at) AS none_ahead FROM present;

SELECT snowid_time(snowid_at(now())) = date_trunc('milliseconds', now()) AS takes_now, snowid_at(NULL) IS NULL AS strict;
SELECT snowid_at('2200-01-01');
SELECT error_of(statement) FROM unnest(ARRAY[
    $$SELECT snowid_at('infinity')$$, $$SELECT snowid_at('2010-01-01')$$, $$SELECT snowid_at('2020-01-01', 'twitter')$$,
    $$SELECT snowid_at('2020-01-01', 'time:1 worker:10 sequence:3 epoch:2020-01-01') FROM generate_series(1, 3)$$]) statement;
BEGIN READ ONLY;
SELECT snowid_at('2020-01-01');
ROLLBACK;

DELETE FROM snowid_internal.backfill;

-- Version 1.0 began each tick at its first slot, and could fill ticks that are yet to come.
RESET ROLE;
INSERT INTO snowid_internal.backfill
SELECT snowid_make(timestamptz '2012-01-01' + n * interval '1 s', :worker, 4032), n FROM generate_series(1, 63) n;
SELECT bool_and(sequence = 4032 + n) AS goes_on_from_there
FROM generate_series(1, 63) n, snowid_decode(snowid_at(timestamptz '2012-01-01' + n * interval '1 s'));
BEGIN;
INSERT INTO snowid_internal.backfill VALUES (snowid_make(now(), :worker, 4032), 64 * 600000);
SELECT regexp_replace(error_of('SELECT snowid_at(now())'), '\d{4}-\S*Z', 'a time', 'g') AS full_for_ten_minutes;
ROLLBACK;

-- No count in the table, which the database's owner can write, wraps the time around.
INSERT INTO snowid_internal.backfill VALUES (snowid_make('2022-02-02 00:00:00.001', :worker, 63, layout => 'yitter'), 9223372036854775807);
SELECT error_of($$SELECT snowid_at('2022-02-02 00:00:00.001', 'yitter')$$);
