SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

SELECT worker_id AS worker FROM snowid_status \gset

-- An ordinary role needs no grant, and a read-only transaction takes no transaction ID.
SET ROLE regress_snowid_user;
BEGIN READ ONLY;
SELECT snowid_worker(snowid_next()) = :worker AS our_worker,
       cardinality(snowid_next_batch(3)), pg_current_xact_id_if_assigned() IS NULL AS no_xid;
COMMIT;
CREATE TEMP TABLE keys (id bigint PRIMARY KEY DEFAULT snowid_next(), n int);
INSERT INTO keys (n) SELECT generate_series(1, 50000);
RESET ROLE;

-- IDs increase, and stay out of the backfill slice.
SELECT bool_and(id > previous) AS increasing, max(id & 4095) < 4032 AS unreserved
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous FROM keys) k;

-- The time is true, also late in a long statement.  No other test uses this counter.
\set quiet '''time:41 worker:10 sequence:11 epoch:2020-01-01'''
DO $$ BEGIN WHILE (SELECT ahead > '0' FROM snowid_status) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$;
SELECT snowid_time(snowid_next(:quiet), :quiet)
       BETWEEN date_trunc('milliseconds', statement_timestamp()) AND clock_timestamp() AS is_true;
SELECT max(t) - min(t) > '0.1 s' AS follows_the_clock
FROM (SELECT snowid_time(snowid_next(:quiet), :quiet), pg_sleep(0.1) FROM generate_series(1, 3)) s (t);

-- A tick that the clock opens starts anywhere in the first quarter.
SELECT max(id & 2047) < 512 + 60 AS in_first_quarter, count(DISTINCT id & 2047) > 30 AS scattered
FROM (SELECT snowid_next(:quiet), pg_sleep(0.011) FROM generate_series(1, 60)) s (id);

-- A tick that follows a full one starts at 0.
SELECT count(*) > 0 AS some_ticks_filled, max(next & 7) AS next_starts_at
FROM (SELECT id, lead(id) OVER (ORDER BY id) AS next
      FROM unnest(snowid_next_batch(700, 'time:41 worker:10 sequence:3 epoch:2020-01-01')) id) s
WHERE id & 7 = 6 AND next >> 13 = (id >> 13) + 1;

-- One call site can serve many layouts.
SELECT name, snowid_worker(id, name::snowid_layout) = :worker AS our_worker,
       snowid_time(id, name::snowid_layout) BETWEEN now() - interval '1 s' AND now() + interval '1 min' AS timely
FROM (SELECT name, snowid_next(name::snowid_layout) AS id FROM snowid_layouts
      WHERE name NOT IN ('twitter', 'discord', 'mastodon') OFFSET 0) s;
SELECT snowid_next('js53') < 2 ^ 53 AS fits_javascript, snowid_next(NULL) IS NULL AS strict;

-- Batches.
SELECT snowid_next_batch(0), snowid_next_batch(NULL) IS NULL AS strict;
SELECT name, count(DISTINCT id), bool_and(id > previous) AS ascending,
       bool_and(snowid_worker(id, name::snowid_layout) = :worker) AS our_worker
FROM unnest(ARRAY['default', 'sonyflake']) name,
     LATERAL (SELECT id, lag(id) OVER (ORDER BY n) AS previous
              FROM unnest(snowid_next_batch(10000, name::snowid_layout)) WITH ORDINALITY b (id, n)) s
GROUP BY name ORDER BY name;
SELECT cardinality(snowid_next_batch(10000000, 'bulk'));
SELECT snowid_next_batch(10000001);
SELECT error_of('SELECT snowid_next_batch(-1)');

-- Layouts that this server cannot generate in.
SELECT regexp_replace(error_of(format('SELECT snowid_next(%L)', layout)), 'time is .*|worker_id \d+', '...')
FROM unnest(ARRAY['twitter', 'mastodon', 'time:41 worker:10 sequence:12 epoch:2199-01-01',
                  'time:30 worker:10 sequence:12 epoch:2020-01-01']) layout;

-- The function can be named without arguments.
BEGIN;
REVOKE EXECUTE ON FUNCTION snowid_next() FROM PUBLIC;
SET ROLE regress_snowid_user;
SELECT snowid_next();
ROLLBACK;
