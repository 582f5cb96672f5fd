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
        (E'time:40\n\tdatacenter:0\n\tworker:8\n\tsequence:10\n\ttick:1ms\n\tepoch:2020-02-02\n')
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
    ' Twitter ',
    'time:41 worker:10 sequence:12 epoch:2010-11-04T01:42:54.657Z',
    'time:30 sequence:21 worker:2 datacenter:3 epoch:1900-01-01 tick:1000ms',
    'time:60 sequence:3 epoch:0 tick:1s',
    'time:1 worker:30 sequence:3 epoch:9999-12-31 tick:10ms',
    'time:50 sequence:3 epoch:0001-01-01']::snowid_layout[]) AS canonical;

SELECT error_of(format('SELECT %L::snowid_layout', bad)) FROM unnest(ARRAY[
    '', 'twiter', 'time:41 sequence:12', 'sequence:12 time:41 epoch:0',
    'time:0 sequence:12 epoch:0', 'time:41 epoch:0', 'time:41 sequence:2 epoch:0',
    'time:41 sequence:22 epoch:0', 'time:52 sequence:12 epoch:0',
    'time:20 datacenter:15 worker:16 sequence:3 epoch:0', 'time:41 time:1 sequence:12 epoch:0',
    'time:41 node:10 sequence:12 epoch:0', 'time:4x sequence:12 epoch:0',
    'time:-1 sequence:12 epoch:0', 'time:99999999999999999999 sequence:12 epoch:0',
    'time:41 sequence:12 epoch:0 tick:5ms', 'time:41 sequence:12 epoch:5 tick:10ms',
    repeat('x', 1000000)]) bad;

SELECT epoch, split_part(error_of(
    format('SELECT %L::snowid_layout', 'time:41 sequence:12 epoch:' || epoch)), ' | ', 3) AS detail
FROM unnest(ARRAY[
    '', 'today', 'epoch', 'infinity', '2020-01-01 EST', '2020-01-01 Europe/Paris',
    '01/02/2020', '20-01-02', 'Jan 2 20', '2020-02-30', '2020-01-01 00:00:00.0001',
    '2020-01-01 13:00 pm', '2020-01-01 1:00 am pm', 'Jan Feb 2 2020', 'Jan 2020',
    '2020-01-01 BC', '1577836800', '20200101', '2020', '99999999999999999999']) epoch;

-- The binary form is the text.
SELECT convert_from(snowid_internal.layout_send('JS53'), 'UTF8');
