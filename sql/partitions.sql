-- Partitions by the clock.  t/partitions/maintain.pl has the cases that need a known date.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
CREATE SCHEMA parts;
GRANT ALL ON SCHEMA parts TO regress_snowid_user;
SET search_path = parts, public;
SET ROLE regress_snowid_user;

-- Bounds as times, in the column's layout.
CREATE TABLE spans (id bigint DEFAULT snowid_next('js53')) PARTITION BY RANGE (id);
CREATE TABLE spans_rest PARTITION OF spans DEFAULT;
CREATE TABLE spans_new PARTITION OF spans FOR VALUES FROM (snowid_min('2025-01-01Z', 'js53')) TO (9007199254740992);
CREATE TABLE spans_negative PARTITION OF spans FOR VALUES FROM (MINVALUE) TO (-5);
CREATE TABLE spans_old PARTITION OF spans FOR VALUES FROM (0) TO (snowid_min('2025-01-01Z', 'js53'));
CREATE TABLE spans_beyond PARTITION OF spans FOR VALUES FROM (9007199254740992) TO (MAXVALUE);
SELECT * FROM snowid_partitions('spans');

-- With no time left uncovered there is nothing to make, and the caller's settings survive.
BEGIN;
SET LOCAL TimeZone = 'Asia/Tokyo';
SELECT * FROM snowid_maintain_partitions('spans', '1 day', keep => '0', time_zone => ' europe/paris ');
SELECT current_setting('TimeZone') AS zone, current_setting('lock_timeout') AS timeout;
ROLLBACK;

-- A column without a default takes the layout of the key that it refers to, or of its table's parent.
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowid_next('js53'));
CREATE DOMAIN key AS bigint;
CREATE TABLE items (tenant int, order_id key REFERENCES orders) PARTITION BY LIST (tenant);
CREATE TABLE items_1 PARTITION OF items FOR VALUES IN (1) PARTITION BY RANGE (order_id);
SELECT action, count(*) FROM snowid_maintain_partitions('items_1', '1 week') GROUP BY action;
WITH o AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO items SELECT 1, id FROM o;
SELECT snowid_time(order_id, 'js53') <@ tstzrange(from_ts, to_ts) AS in_its_week
FROM items JOIN snowid_partitions('items_1') ON partition = tableoid;

-- So does a temporary table work.
CREATE TEMP TABLE scratch (id bigint DEFAULT snowid_next()) PARTITION BY RANGE (id);
CREATE TEMP TABLE scratch_rest PARTITION OF scratch DEFAULT;
INSERT INTO scratch VALUES (snowid_min(now() + interval '1 day'));
SELECT detail FROM snowid_maintain_partitions('scratch', '1 day') WHERE detail IS NOT NULL;
DROP TABLE scratch;

-- Tables that cannot be maintained.
CREATE TABLE by_hash (id bigint DEFAULT snowid_next()) PARTITION BY HASH (id);
CREATE TABLE by_two (id bigint DEFAULT snowid_next(), n int) PARTITION BY RANGE (id, n);
CREATE TABLE by_time (id bigint DEFAULT snowid_next()) PARTITION BY RANGE (snowid_time(id));
CREATE TABLE by_int (id int) PARTITION BY RANGE (id);
CREATE TABLE by_serial (id bigserial) PARTITION BY RANGE (id);
RESET ROLE;
CREATE TABLE not_mine (id bigint DEFAULT snowid_next()) PARTITION BY RANGE (id);
CREATE TABLE remote (LIKE not_mine INCLUDING DEFAULTS) PARTITION BY RANGE (id);
CREATE FOREIGN DATA WRAPPER nothing;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
CREATE FOREIGN TABLE remote_rest PARTITION OF remote DEFAULT SERVER nowhere;
ALTER TABLE remote OWNER TO regress_snowid_user;
SET ROLE regress_snowid_user;
SELECT error_of(format($$SELECT snowid_maintain_partitions(%L, '1 day')$$, rel))
FROM unnest('{orders,by_hash,by_two,by_time,by_int,by_serial,not_mine,remote,NULL}'::text[]) rel;
SELECT error_of($$SELECT snowid_partitions('orders')$$);

-- Arguments that are likely to be mistakes.
SET IntervalStyle = postgres;
SELECT arguments, error_of(format($$SELECT snowid_maintain_partitions('spans', %s)$$, arguments))
FROM unnest(ARRAY[
    $$'1 hour'$$, $$'1 year'$$, $$'365 days'$$, $$'90 minutes'$$, $$NULL$$,
    $$'1m'$$, $$'0'$$, $$'-1 day'$$, $$'13 months'$$, $$'1.5 months'$$, $$'3601 seconds'$$,
    $$'1 hour', ahead => '-1 day'$$, $$'1 hour', ahead => '100 years'$$,
    $$'1 day', keep => '30'$$, $$'1 day', keep => '30 days ago'$$,
    $$'1 day', time_zone => 'Mars/Olympus'$$, $$'1 day', time_zone => '+02:00'$$,
    $$'1 day', time_zone => 'UTC+2'$$, $$'1 day', time_zone => ''$$, $$'1 day', time_zone => 'Etc/GMT+2'$$]) arguments;

BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT error_of($$SELECT snowid_maintain_partitions('spans', '1 day')$$);
ROLLBACK;

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA parts CASCADE;
DROP FOREIGN DATA WRAPPER nothing CASCADE;
