SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
SET client_min_messages = error; -- a generated time warns unless snowid is preloaded

-- Published IDs: Wikipedia's, Discord's, Baidu UidGenerator's and pgEdge's.
SELECT * FROM snowid_decode(1888944671579078978, 'twitter');
SELECT * FROM snowid_decode(1888944671579078978);
SELECT * FROM snowid_decode(175928847299117063, 'discord');
SELECT * FROM snowid_decode(180363646902239241,
                            'time:29 worker:21 sequence:13 epoch:1474300800000 tick:1s');
SELECT snowid_time(136169504773242881, 'pgedge');

-- Discord's as Discord publishes it, in 64 bits, and pg_snowid's.
SELECT snowid_time(175928847299117063, 'time:42 datacenter:5 worker:5 sequence:12 epoch:1420070400000');
SELECT * FROM snowid_decode(151819733950271234, 'pg_snowid');

-- The first tick of the generators that differ only in their epoch.
SELECT name, snowid_time(0, name) FROM snowid_layouts WHERE name ~ 'yitter|sonyflake';

-- Any tick can be read, from any epoch.
SELECT tick, snowid_time(1000 << 12, layout), snowid_min('2020-01-03', layout) >> 12 AS ticks
FROM unnest(ARRAY['3ms', '250ms', '1h', '1d']) tick,
     concat('time:51 sequence:12 epoch:2020-01-01T00:00:00.001+08 tick:', tick) layout;

-- The ends of a layout, and fields that it lacks.
SELECT * FROM snowid_decode(0, 'default');
SELECT * FROM snowid_decode(9223372036854775807);
SELECT * FROM snowid_decode(9007199254740991, 'js53');
SELECT * FROM snowid_decode(65537, 'mastodon');
SELECT snowid_worker(1888944671579078978), snowid_worker(1, 'mastodon') IS NULL AS no_field,
       snowid_time(NULL) IS NULL AS no_id, snowid_time(1, NULL) IS NULL AS no_layout;

SELECT snowid_time(-1, 'default');
SELECT error_of(statement) FROM unnest(ARRAY[
    $$SELECT snowid_decode(9007199254740992, 'js53')$$,
    $$SELECT snowid_worker(-9223372036854775808)$$,
    $$SELECT snowid_time(9223372036854775807, 'time:60 sequence:3 epoch:0 tick:1s')$$]) statement;

-- snowid_make is the inverse of snowid_decode in every preset.
SELECT count(*) AS tried, count(*) FILTER (WHERE id = snowid_make(
    created_at, worker_id, sequence, datacenter_id, name::snowid_layout)) AS same
FROM snowid_layouts,
     LATERAL (SELECT hashint8extended(n, 0) & snowid_max(ends_at - interval '1 us', name::snowid_layout)
              FROM generate_series(1, 1000) n) ids (id),
     snowid_decode(id, name::snowid_layout);

SELECT snowid_make('2025-02-10 13:34:39.2569', 360, 322) AS rounds_down,
       snowid_make('2025-02-10 13:34:39.256', 8, 322, datacenter_id => 11) AS twitter_split,
       snowid_make(NULL, 1, 1) IS NULL AND snowid_make('2020-01-01', NULL, 1) IS NULL
           AND snowid_make('2020-01-01', 1, NULL) IS NULL AS nulls;

SELECT error_of(format('SELECT snowid_make(%s)', arguments)) FROM unnest(ARRAY[
    $$'2020-01-01', 1024, 0$$, $$'2020-01-01', -1, 0$$, $$'2020-01-01', 0, 4096$$,
    $$'2020-01-01', 32, 0, 1$$, $$'2020-01-01', 0, 0, 32$$, $$'2020-01-01', 0, 0, -1$$,
    $$'2020-01-01', 0, 0, layout => 'twitter'$$, $$'2020-01-01', 1, 0, layout => 'mastodon'$$,
    $$'2010-01-01', 0, 0$$, $$'infinity', 0, 0$$]) arguments;

-- Decoders suit indexes and generated columns.
CREATE TEMP TABLE decoded (
    id bigint, created_at timestamptz GENERATED ALWAYS AS (snowid_time(id, 'discord')) STORED);
CREATE INDEX ON decoded (snowid_worker(id, 'discord'));
INSERT INTO decoded VALUES (175928847299117063) RETURNING *;
