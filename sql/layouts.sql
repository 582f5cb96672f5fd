SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

SELECT * FROM snowid_layouts;

-- Each preset's definition reads back as that preset.
SELECT count(*) FROM snowid_layouts WHERE definition::snowid_layout::text = name;

-- Every spelling of one layout gives the same value, whatever the session's settings.
SET TimeZone = 'Asia/Kathmandu';
SET DateStyle = 'German, DMY';
SELECT spelling::snowid_layout::text, count(*) FROM (
    SELECT 'time:40 worker:8 sequence:10 epoch:' || epoch FROM unnest(ARRAY[
        '1580601600000', '2020-02-02', '2020/02/02', '2020.02.02', '2020-2-2',
        '2020-02-02T00:00:00Z', '2020-02-02t00:00:00.000z', '2020-02-02 00:00',
        '2020-02-02 00:00:00 UTC', '2020-02-02T05:30:00+05:30', '2020-02-01 16:00:00 -08',
        '20200202T000000Z', 'Feb 2, 2020', '2 February 2020', '02-Feb-2020',
        'Sun Feb 02 2020 01:00:00 GMT+0100', 'February 2 2020 12:00 am']) epoch
    UNION ALL VALUES
        ('  TIME : 40   Worker:8, sequence: 10  EPOCH :2020-02-02  tick: 1 MS '),
        (E'time:40\n\tdatacenter:0\n\tworker:8\n\tsequence:10\n\ttick:1ms\n\tepoch:2020-02-02\n'),
        ('time=40; worker=8; sequence=10; epoch="2020-02-02 00:00"; tick = ''1 millisecond'''),
        ('sign:1 timestamp:40 node_id:8 counter:10 start_time:1580601600000'),
        ('TimestampBits=40, WorkerIdBitLength=8, SeqBitLength=10, BaseTime=1580601600000'),
        ('time:40 machine-id:8 step:10 twepoch:2020-02-02 unit:1ms'),
        ('time:40 process:8 increment:10 epoch:2020-02-02')
) s (spelling) GROUP BY 1;
SELECT 'time:40 sequence:10 epoch:2020-03-04'::snowid_layout AS march,
       'time:40 sequence:10 epoch:4 Mar 2020'::snowid_layout AS also_march;
SELECT split_part(error_of($$SELECT 'time:9 sequence:3 epoch:2feb-0020'::snowid_layout$$), ' | ', 1) AS as_under_mdy;

-- So it does where one of its words is also a time zone: SAT in Australia, and
-- from PostgreSQL 18 on whatever the session's zone calls itself.
SET timezone_abbreviations = 'Australia';
CREATE FUNCTION pg_temp.read_in(zone text, epoch text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('TimeZone', zone, true);
    RETURN ('time:40 sequence:10 epoch:' || epoch)::snowid_layout;
END
$$;
SELECT pg_temp.read_in(zone, epoch), count(*)
FROM unnest(ARRAY['UTC', 'SAT3', 'JAN3', 'JANUARY3', 'PM3', 'T3', 'Z3', 'GMT3']) zone,
     unnest(ARRAY['Sat Jan 4 2020 15:00', 'Sat Jan 4 15:00:00 UTC 2020', '4 January 2020 3:00 PM',
                  '2020 Jan 4 15:00 GMT', '2020-01-04T15:00Z', '20200104T1500', '20200104T100000-05']) epoch
GROUP BY 1;
RESET timezone_abbreviations;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

SELECT unnest(ARRAY[
    ' Twitter ', '"js53"', 'Sonyflake v2', 'yitter-js',
    'time:42 worker:5 process:5 increment:12 epoch:2015-01-01',
    'time:41 shard:13 sequence:10 epoch:1314220021721',
    'unused:1 time:41 worker:10 sequence:12 epoch:1288834974657',
    'time:41 sequence:12 epoch:0 tick:100ms', 'time:41 sequence:12 epoch:1 tick:4 ms',
    'time:41 sequence:12 epoch:0 tick:90 min', 'time:41 sequence:12 epoch:2020-01-01T00:00+08 tick:1 day',
    'time:41 worker:10 sequence:12 epoch:2010-11-04T01:42:54.657Z',
    'time:30 sequence:21 worker:2 datacenter:3 epoch:1900-01-01 tick:1000ms',
    'time:60 sequence:3 epoch:0 tick:1s',
    'time:1 worker:30 sequence:3 epoch:9999-12-31T00:00:00Z tick:10ms',
    'time:50 sequence:3 epoch:0001-01-01']::snowid_layout[]) AS canonical;

SELECT error_of(format('SELECT %L::snowid_layout', bad)) FROM unnest(ARRAY[
    '', 'twiter', 'time:41 sequence:12', 'sequence:12 time:41 epoch:0',
    'time:0 sequence:12 epoch:0', 'time:41 epoch:0', 'time:41 sequence:2 epoch:0',
    'time:41 sequence:22 epoch:0', 'time:53 sequence:12 epoch:0', 'sign:1 time:52 sequence:12 epoch:0',
    'time:41 sign:1 sequence:12 epoch:0', 'time:41 node:5 worker:5 sequence:12 epoch:0',
    'time:41 process:5 worker:5 sequence:12 epoch:0', 'time:41 worker:3 process:3 dc:3 sequence:12 epoch:0',
    'time:41 dc:3 worker:3 process:3 sequence:12 epoch:0',
    'time:20 datacenter:15 worker:16 sequence:3 epoch:0', 'time:41 time:1 sequence:12 epoch:0',
    'time:41 colour:10 sequence:12 epoch:0', 'time:4x sequence:12 epoch:0',
    'time:-1 sequence:12 epoch:0', 'time:99999999999999999999 sequence:12 epoch:0',
    'time:41 sequence:12 epoch:0 tick:0ms', 'time:41 sequence:12 epoch:0 tick:25h',
    'time:41 sequence:12 epoch:0 tick:10', 'time:41 sequence:12 epoch:0 tick:1.5ms',
    'time:41 sequence:12 epoch:0 tick:1 month', 'time:41 sequence:12 epoch:5 tick:10ms',
    repeat('x', 1000000)]) bad;

SELECT epoch, split_part(error_of(
    format('SELECT %L::snowid_layout', 'time:41 sequence:12 epoch:' || epoch)), ' | ', 3) AS detail
FROM unnest(ARRAY[
    '', 'today', 'epoch', 'infinity', '2020-01-01 EST', '2020-01-01 Europe/Paris',
    '01/02/2020', '20-01-02', 'Jan 2 20', '2020-02-30', '2020-01-01 00:00:00.0001',
    '2020-01-01 13:00 pm', '2020-01-01 1:00 am pm', 'Jan Feb 2 2020', 'Jan 2020',
    '2020-01-01 BC', '1577836800', '20200101', '2020',
    '14200704000000', '2420-01-01', '1420070400000000', '99999999999999999999']) epoch;

-- A character that cannot be seen is named, in whatever encoding the database has.
SELECT error_of(format('SELECT %L::snowid_layout', 'js53' || stray)) ~ ('Character 5 is ' || name) AS named
FROM (VALUES (E'\x01', '(U\+00|byte 0x)01'), (convert_from('\xc2a0', 'UTF8'), '(U\+00A0|byte 0x(C2|A0))')) s (stray, name);

-- The binary form is the text.
SELECT convert_from(snowid_internal.layout_send('JS53'), 'UTF8');

-- A layout may come as text or varchar, and change from row to row.
PREPARE typed (text, varchar) AS
SELECT snowid_time(175928847299117063, $1), snowid_worker(175928847299117063, layout => $2),
       snowid_between(175928847299117063, '2016-04-30', '2016-05-01', $2);
EXECUTE typed('discord', 'Discord');
SELECT snowid_next('js53'::varchar) < 2 ^ 53 AS next, cardinality(snowid_next_batch(2, 'js53'::text)) AS batch;
SELECT n, snowid_time(0, CASE WHEN n % 3 = 0 THEN 'tsid' WHEN n < 5 THEN 'bulk' END) FROM generate_series(1, 6) n;
SELECT count(*) FROM snowid_layouts WHERE snowid_time(0, name) = snowid_time(0, definition);
SELECT error_of($$SELECT snowid_time(0, repeat('x', 100000))$$);

-- The planner sees a constant, so an index on the layout's literal is used.
CREATE TEMP TABLE keyed (id bigint PRIMARY KEY);
CREATE INDEX keyed_by_worker ON keyed (snowid_worker(id, 'js53'));
SET enable_seqscan = off;
SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT FROM keyed WHERE snowid_worker(id, 'js53'::varchar) = 1;
EXPLAIN (COSTS OFF) SELECT FROM keyed WHERE snowid_between(id, '2021-01-01', '2021-01-02', 'js53'::text);
RESET enable_seqscan;
RESET enable_bitmapscan;

-- So does COPY, which then works out every row's defaults before it stores the first.
CREATE FUNCTION pg_temp.stored_bytes() RETURNS bigint STABLE LANGUAGE plpgsql
    AS $$ BEGIN RETURN pg_relation_size('copied'); END $$;
CREATE TEMP TABLE copied (
    id bigint DEFAULT snowid_next('js53'::varchar), n int, seen bigint DEFAULT pg_temp.stored_bytes());
COPY copied (n) FROM PROGRAM 'seq 100';
SELECT max(seen) = 0 AS batched, count(DISTINCT id), snowid_internal.column_layout('copied', 'id') FROM copied;

-- Strings are still compared as strings.
SELECT 'js53'::varchar = 'JS53' AS "varchar", 'a'::varchar < 'b'::varchar AS ordered,
       'js53'::text = 'JS53'::varchar AS mixed, 'js53'::snowid_layout = 'JS53'::varchar AS layouts;

-- Layouts are equal however they were spelled, and unequal if any part differs.
CREATE TEMP TABLE spelled AS
SELECT unnest(ARRAY[name, upper(name), definition])::snowid_layout AS layout FROM snowid_layouts
UNION ALL VALUES ('time:41 worker:10 sequence:12 epoch:1288834974657 tick:2ms'::snowid_layout),
                 ('time:41 sequence:12 worker:10 epoch:1288834974657');
SELECT count(DISTINCT layout), count(*) FILTER (WHERE layout <> 'default') AS others FROM spelled;
SELECT bool_and((a = b) = (a::text = b::text) AND (a < b) = (b > a) AND (a <= b) = (b >= a)
                AND (a < b) <> (a >= b)) AS consistent
FROM spelled x (a), spelled y (b);
SELECT DISTINCT layout FROM spelled ORDER BY 1 LIMIT 5;
SET enable_sort = off;
SET enable_nestloop = off;
SELECT count(*) AS hashed FROM (SELECT FROM spelled JOIN spelled other USING (layout) GROUP BY layout) groups;
RESET enable_sort;
RESET enable_nestloop;
SELECT bool_and(amvalidate(oid)) FROM pg_opclass WHERE opcname = 'snowid_layout_ops';

-- A tick of 100 ms generates too; most can only be read.
SELECT snowid_time(snowid_next(layout), layout) - now() BETWEEN '-1 s' AND '1 min' AS generates
FROM concat('time:39 worker:8 sequence:16 epoch:2024-01-01 tick:100ms') layout;
SELECT error_of($$SELECT snowid_next('time:39 worker:8 sequence:16 epoch:2024-01-01 tick:4ms')$$);
