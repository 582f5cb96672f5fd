-- Keys without a time: those from before a conversion, and from a layout with fewer bits.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\pset null -
CREATE SCHEMA undated;
SET search_path = undated, public;
\set SHOW_CONTEXT never
SET client_min_messages = error; -- a generated time warns unless snowid is preloaded

-- Each table has three young rows from a sequence, three from 2015 and three from 2024.
CREATE TABLE tenants (id bigint PRIMARY KEY DEFAULT snowid_next());
INSERT INTO tenants VALUES (1);
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowid_next(), tenant bigint DEFAULT 1 REFERENCES tenants, n int);
INSERT INTO orders (id, n)
SELECT key, row_number() OVER (ORDER BY key)
FROM generate_series(1, 3) d, unnest(ARRAY[d, snowid_min(make_date(2015, 1, d)), snowid_min(make_date(2024, 1, d))]) key;
CREATE TABLE lines AS SELECT id AS order_id FROM orders;
CREATE TABLE unmarked AS TABLE orders;
CREATE TABLE parted (LIKE orders INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (snowid_min('2020-01-01'));
CREATE TABLE late PARTITION OF parted DEFAULT;
INSERT INTO parted TABLE orders;
CREATE VIEW dated AS SELECT *, snowid_time(id) AS created_at, snowid_time(id, 'default') AS forced FROM orders;
CREATE FUNCTION cutoff() RETURNS bigint STABLE LANGUAGE sql AS $$SELECT snowid_min(now() - interval '7 years', 'default')$$;

-- How many rows a statement changes, or its error; then undoes it.
CREATE FUNCTION changes(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    count int;
BEGIN
    EXECUTE statement;
    GET DIAGNOSTICS count = ROW_COUNT;
    RAISE '%', count;
EXCEPTION
    WHEN datetime_field_overflow THEN RETURN 'refused';
    WHEN OTHERS THEN RETURN SQLERRM;
END
$$;

DELETE FROM orders WHERE id < snowid_min(now() - interval '5 years');

-- "%s" is a comparison.  The columns: a purge; the same with the hint's condition; a recent range.
CREATE TABLE shapes (n serial, statement text);
INSERT INTO shapes (statement) VALUES
    ($$DELETE FROM orders WHERE id %s snowid_min('2020-01-01') AND tenant = 1 %s$$),
    ($$DELETE FROM orders WHERE id %s snowid_max('2020-01-01', 'default') + 1::bigint %s$$),
    ($$DELETE FROM orders WHERE id %s snowid_at('2020-01-01') %s$$),
    ($$DELETE FROM orders WHERE id %s cutoff() %s$$),
    ($$DELETE FROM orders WHERE snowid_time(id, 'default') %s '2020-01-01' %s$$),
    ($$DELETE FROM orders WHERE extract(year FROM (snowid_decode(id, 'default')).created_at) %s 2020 %s$$),
    ($$DELETE FROM orders WHERE snowid_between(id, '-infinity', '2020-01-01') = (0 %s 1) %s$$),
    ($$UPDATE orders SET n = 0 WHERE id %s snowid_min('2020-01-01') %s$$),
    ($$DELETE FROM dated WHERE forced %s '2020-01-01' %s$$),
    ($$DELETE FROM unmarked WHERE id %s snowid_min('2020-01-01') %s$$),
    ($$DELETE FROM parted WHERE id %s snowid_min('2020-01-01') %s$$),
    ($$WITH c AS MATERIALIZED (SELECT * FROM snowid_min('2020-01-01') cutoff) DELETE FROM orders USING c WHERE id %s cutoff %s$$),
    ($$WITH c AS (SELECT * FROM snowid_min('2020-01-01') cutoff) DELETE FROM orders USING c WHERE id %s cutoff %s$$),
    ($$DELETE FROM orders WHERE id IN (SELECT id FROM orders WHERE id %s snowid_min('2020-01-01') %s)$$),
    ($$DELETE FROM orders WHERE ctid IN (SELECT ctid FROM orders WHERE id %s snowid_min('2020-01-01') %s LIMIT 9)$$),
    ($$WITH o AS MATERIALIZED (SELECT n, forced FROM dated) DELETE FROM orders USING o WHERE o.n = orders.n AND forced %s '2020-01-01' %s$$),
    ($$WITH gone AS (DELETE FROM orders WHERE id %s snowid_min('2020-01-01') %s RETURNING id) INSERT INTO lines TABLE gone$$),
    ($$DELETE FROM lines WHERE order_id IN (SELECT id FROM orders WHERE id %s snowid_min('2020-01-01') %s)$$),
    ($$WITH c AS MATERIALIZED (SELECT snowid_min('2020-01-01') cutoff)
       DELETE FROM lines USING orders, c WHERE order_id = id AND id %s cutoff %s$$),
    ($$INSERT INTO orders AS o SELECT id FROM unmarked ON CONFLICT (id) DO UPDATE SET n = 0
       WHERE o.id %s snowid_min('2020-01-01') AND EXISTS (SELECT FROM (SELECT o.id) x WHERE true %s)$$);
CREATE VIEW outcomes AS
    SELECT n, changes(format(statement, '<', '')) AS purge,
           changes(format(statement, '<', 'AND id >= 9007199254740992')) AS hinted,
           changes(format(statement, '>', '')) AS recent
    FROM shapes;
SELECT * FROM outcomes WHERE (purge, hinted, recent) <> ('refused', '3', '3');

SELECT changes($$DELETE FROM early WHERE id < snowid_min('2020-01-01')$$);

-- With the layout left out, such a key's time is NULL, and so passes no condition.
SELECT changes(statement) FROM unnest(ARRAY[
    $$DELETE FROM orders WHERE snowid_time(id) < now() - interval '7 years'$$,
    $$DELETE FROM dated WHERE created_at::date < '2020-01-01'$$,
    $$DELETE FROM orders USING orders o, LATERAL (SELECT * FROM snowid_decode(o.id)) d WHERE o.n = orders.n AND created_at < '2020-01-01'$$
]) statement;
SELECT changes($$DELETE FROM orders WHERE id IN (SELECT id FROM orders ORDER BY snowid_time(id) LIMIT 2)$$) AS oldest,
       changes($$DELETE FROM orders WHERE id IN (SELECT id FROM orders ORDER BY snowid_time(id) DESC LIMIT 2)$$) AS newest;

-- These do not go by time.
SELECT changes(statement) FROM unnest(ARRAY[
    $$DELETE FROM orders WHERE id < 9007199254740992$$,
    $$DELETE FROM orders WHERE id <= 3 RETURNING snowid_time(id), snowid_min(now())$$,
    $$UPDATE orders SET id = snowid_at('2016-01-01') WHERE id BETWEEN 1 AND 3$$,
    $$UPDATE orders SET n = 0 FROM dated WHERE dated.id = orders.id AND dated.n <= 3$$,
    $$DELETE FROM orders WHERE id < snowid_horizon() AND n <= 3$$
]) statement;
SELECT changes($$UPDATE tenants SET id = id WHERE id IN (SELECT tenant FROM orders WHERE id > snowid_min('2020-01-01'))$$);

-- No query shows a date for one, and a sort takes it for the oldest.
SELECT n, snowid_time(id), (snowid_decode(id)).created_at, snowid_decode(id), snowid_time(id, 'default') FROM orders WHERE n = 1;
SELECT snowid_time(42), to_char(snowid_time(-1), 'YYYY'), d.* FROM snowid_decode(42) d;
SELECT min(created_at), max(created_at), count(created_at), count(*) FILTER (WHERE created_at IS NULL) FROM dated;
SELECT min(created_at) FROM dated;
SELECT count(*) FROM dated WHERE created_at < '2020-01-01';
SELECT count(*) FROM dated WHERE created_at >= '2000-01-01' OR created_at::date = '2010-11-04';
SELECT n, created_at::date FROM dated ORDER BY dated.created_at DESC, n OFFSET 5;
SELECT created_at, count(*) FROM dated GROUP BY 1 ORDER BY 1 LIMIT 2;
SELECT n, rank() OVER (ORDER BY created_at DESC) FROM dated WHERE n IN (1, 9) ORDER BY n;
SELECT snowid_time(id) FROM parted ORDER BY 1 DESC OFFSET 5 LIMIT 2;
SELECT t FROM (SELECT snowid_time(id) FROM early UNION ALL SELECT snowid_time(id) FROM late) u (t) ORDER BY t DESC OFFSET 5 LIMIT 2;
SELECT snowid_time(id) FROM (TABLE early UNION ALL TABLE late) u ORDER BY 1 DESC OFFSET 5 LIMIT 2;
CREATE VIEW united (t) AS SELECT snowid_time(id) FROM early UNION ALL SELECT snowid_time(id) FROM late;
SELECT t, t::date AS day FROM united WHERE t < '2020-01-01' OR t IS NULL ORDER BY t LIMIT 1;
SELECT t FROM united WHERE t < '2020-01-01' ORDER BY t LIMIT 1;
SELECT t FROM united, (VALUES (timestamptz '2020-01-01'), (NULL)) v (cutoff) WHERE t < cutoff ORDER BY t LIMIT 1;
SELECT DISTINCT snowid_time(id) FROM unnest('{1, 5000000, 1000000000000}'::bigint[]) id;
CREATE TABLE scattered AS SELECT unnest('{1, 5000000, 1000000000000}'::bigint[]) AS id;
SELECT snowid_time(id), count(*) FROM scattered GROUP BY 1 ORDER BY 1;

-- Nor for a js53 ID that the check of layouts cannot trace.
CREATE TABLE likes (id bigint DEFAULT snowid_next('js53'), seen timestamptz);
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.seen := snowid_time(new.id); RETURN new; END';
CREATE TRIGGER stamp BEFORE INSERT ON likes FOR EACH ROW EXECUTE FUNCTION stamp();
INSERT INTO likes DEFAULT VALUES RETURNING seen;
CREATE MATERIALIZED VIEW liked AS SELECT id FROM likes;
SELECT snowid_time(id) FROM liked;

-- Stored expressions keep the epoch.
CREATE UNIQUE INDEX ON unmarked (n, snowid_time(id));
INSERT INTO unmarked TABLE orders ON CONFLICT (n, snowid_time(id)) DO NOTHING;
SET enable_seqscan = off;
SELECT count(*) FROM unmarked WHERE n = 1 AND snowid_time(id, 'default') < '2011-01-01';
RESET enable_seqscan;

-- A generated time is refused over such keys, but a fixture may have one.
ALTER TABLE orders ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED;
SELECT left(error_of(statement), 60) FROM unnest(ARRAY[
    $$ALTER TABLE parted ADD day date GENERATED ALWAYS AS (snowid_time(id, 'default') AT TIME ZONE 'UTC') STORED$$,
    $$CREATE TABLE t (id bigserial, at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED)$$,
    $$CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED)$$,
    $$ALTER TABLE unmarked ADD at timestamptz GENERATED ALWAYS AS (CASE WHEN id >= 2 ^ 53 THEN snowid_time(id) END) STORED$$
]) statement;
BEGIN;
CREATE TABLE posts (id bigint PRIMARY KEY DEFAULT snowid_next(), n int,
                    created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED,
                    day date GENERATED ALWAYS AS (snowid_time(id) AT TIME ZONE 'UTC') STORED);
INSERT INTO posts (id, n) SELECT id, n FROM orders;
ALTER TABLE posts ADD tenant bigint REFERENCES tenants, ALTER id SET DEFAULT snowid_next();
COMMIT;
UPDATE posts SET n = 1 WHERE id = 1 RETURNING created_at;
SELECT changes($$DELETE FROM posts WHERE created_at < '2020-01-01'$$), changes($$DELETE FROM posts WHERE day < '2020-01-01'$$),
       changes($$DELETE FROM posts WHERE created_at > '2020-01-01'$$);
SELECT count(*) FROM pg_statistic_ext WHERE stxnamespace = 'undated'::regnamespace;

-- Rounded times would stay as they are.
CREATE TABLE rounded (id bigint, created_at timestamptz(0) GENERATED ALWAYS AS (snowid_time(id)) STORED);
INSERT INTO rounded VALUES (snowid_min('2024-01-01 00:00:00.4'));
SELECT error_of('ALTER TABLE rounded ALTER created_at TYPE timestamptz')
       ~ 'would keep times that differ|unexpected dependency'; -- the second is PostgreSQL 14's own refusal

DROP SCHEMA undated CASCADE;
