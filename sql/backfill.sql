SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

SELECT worker_id AS worker FROM snowid_status \gset
SET ROLE regress_snowid_user;

-- A tick's backfill slice is used in order, and then the next tick's.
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

SELECT snowid_time(snowid_at(now())) = date_trunc('milliseconds', now()) AS takes_now, snowid_at(NULL) IS NULL AS strict;
SELECT snowid_at('2200-01-01');
SELECT error_of(statement) FROM unnest(ARRAY[
    $$SELECT snowid_at('infinity')$$, $$SELECT snowid_at('2010-01-01')$$, $$SELECT snowid_at('2020-01-01', 'twitter')$$,
    $$SELECT snowid_at('2020-01-01', 'time:1 worker:10 sequence:3 epoch:2020-01-01') FROM generate_series(1, 3)$$]) statement;
BEGIN READ ONLY;
SELECT snowid_at('2020-01-01');
ROLLBACK;

DELETE FROM snowid_internal.backfill;
