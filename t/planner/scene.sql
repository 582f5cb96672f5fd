-- One scene of t/planner/differential.pl: rows that crowd round a clock change, in tables of several kinds.
-- Takes :layout, :zone, :year and :seed.  Prints values worth comparing with.

DROP SCHEMA IF EXISTS scene CASCADE;
CREATE SCHEMA scene;
SET search_path = scene, public;
SET TimeZone = :'zone';
SELECT setseed(:seed) \gset

CREATE FUNCTION any_of(anyarray) RETURNS anyelement LANGUAGE sql
    AS 'SELECT $1[1 + floor(random() * cardinality($1))]';

-- The first change of offset after a time, to the step, or else that time.
CREATE FUNCTION next_change(start timestamptz, step interval, steps int) RETURNS timestamptz
    RETURN coalesce((SELECT min(t) FROM generate_series(start, start + steps * step, step) t
                     WHERE extract(timezone FROM t + step) <> extract(timezone FROM t)), start);

CREATE FUNCTION first_dated() RETURNS bigint RETURN snowid_internal.first_dated_id(:'layout');

-- The layout's span, short of times that overflow in some zones.  Queries may leave the default
-- layout out, and would then find no time in its first keys.
SELECT snowid_time(CASE :'layout' WHEN 'default' THEN first_dated() ELSE 0 END, :'layout') AS first,
       least(snowid_time(snowid_internal.last_id('infinity', true, :'layout'), :'layout'),
             '294276-12-23Z') AS last \gset
SELECT next_change(next_change(next_change(
           make_timestamptz(:year, any_of('{1,7}'::int[]), 1, 0, 0, 0, 'UTC'), '24 hours', 400),
           '15 min', 96), '1 s', 900) + '1 s' AS change \gset
SELECT greatest(:'first', least(:'last', timestamptz :'change')) AS change \gset

CREATE TABLE times AS
SELECT n, base + any_of('{0,0,0,0,-1 us,1 us,-1 ms,1 ms,-10 ms,10 ms,-1 s,1 s,-1 min,30 s}'::interval[]) AS t
FROM (SELECT n, CASE n % 8
          WHEN 0 THEN date_trunc(any_of('{week,month,year}'::text[]),
                                 change + any_of('{0,7 days,1 month}'::interval[]))
          WHEN 1 THEN date_trunc('day', change + floor(random() * 5 - 2) * interval '24 hours')
          WHEN 2 THEN change + floor(random() * 200 - 100) * interval '1 hour'
          WHEN 3 THEN change + floor(random() * 60 - 30) * interval '1 hour'
          WHEN 4 THEN any_of(ARRAY[change, change, change, :'first', :'last'])
          ELSE change + floor(random() * 17 - 8) * interval '15 min' END AS base
      FROM generate_series(1, 320) n, (VALUES (timestamptz :'change')) c (change)
      OFFSET 0) b;

-- The reference: its time is an ordinary column.
CREATE TABLE plain AS
SELECT id, n, n % 3 AS k, snowid_time(id, :'layout') AS created_at
FROM (SELECT n, CASE WHEN n > 2 THEN any_of(ARRAY[snowid_min(t, :'layout'), snowid_max(t, :'layout'),
                                                  snowid_min(t, :'layout') + n % 7]) END AS id
      FROM (SELECT n, greatest(:'first', least(:'last', t)) AS t FROM times WHERE n <= 120) t OFFSET 0) i;
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY id) AS middle FROM plain \gset

CREATE TABLE keyed (id bigint, n int, k int,
                    created_at timestamptz GENERATED ALWAYS AS (snowid_time(id, :'layout')) STORED);
CREATE INDEX ON keyed (id);
CREATE INDEX ON keyed (k, id);

CREATE TABLE parted (LIKE keyed INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (:middle);
CREATE TABLE late PARTITION OF parted DEFAULT;

CREATE TABLE indexed (LIKE keyed INCLUDING ALL);
CREATE INDEX ON indexed (k, snowid_time(id, :'layout'));
CREATE INDEX ON indexed (created_at) WHERE k = 1;
CREATE INDEX ON indexed USING brin (snowid_time(id, :'layout'));
CREATE INDEX ON indexed (id DESC NULLS LAST, n);

-- Partitioned by its key, and with an index on its time.
CREATE TABLE doubled (LIKE indexed INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE doubled_early PARTITION OF doubled FOR VALUES FROM (MINVALUE) TO (:middle);
CREATE TABLE doubled_late PARTITION OF doubled DEFAULT;

INSERT INTO doubled SELECT id, n, k FROM plain;
INSERT INTO keyed SELECT id, n, k FROM plain;
INSERT INTO parted SELECT id, n, k FROM plain;
INSERT INTO indexed SELECT id, n, k FROM plain;

CREATE VIEW viewed AS SELECT id, n, k, snowid_time(id, :'layout') AS created_at FROM keyed;
CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM viewed WHERE n > 0;
CREATE VIEW united AS TABLE early UNION ALL TABLE doubled_late;

-- Half of its times are in an ordinary column.
CREATE TABLE rest AS SELECT * FROM plain WHERE id < :middle;
CREATE INDEX ON rest (created_at);
CREATE VIEW mixed AS TABLE rest UNION ALL SELECT id, n, k, snowid_time(id, :'layout') FROM late;

CREATE TABLE others AS
SELECT n - 121 AS n, t AS instant, t::timestamp AS local, t::date AS day
FROM (SELECT n, CASE WHEN n > 121 THEN t END FROM times WHERE n BETWEEN 121 AND 126) t (n, t);
CREATE INDEX ON others (instant);
ANALYZE plain, keyed, parted, indexed, doubled, rest, others;

-- Some of the local times do not exist.
SELECT t, t::timestamp + any_of('{0,0,0,0,-30 min,30 min}'::interval[]), t::date FROM times;
