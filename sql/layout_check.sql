-- A call that leaves out its layout is refused on a column that has another.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA check_test;
SET search_path = check_test, public;

CREATE TABLE likes (id bigint PRIMARY KEY DEFAULT snowid_next('js53'), n bigint);
CREATE TABLE "Notes" ("Like" bigint UNIQUE REFERENCES likes);
CREATE TABLE flags (note bigint REFERENCES "Notes" ("Like"));
CREATE VIEW liked AS SELECT n, id AS like_id FROM likes;
INSERT INTO likes DEFAULT VALUES;

DELETE FROM likes WHERE id < snowid_min(now() - interval '90 days');
SELECT snowid_time(note) FROM flags;
SELECT snowid_worker("Like") FROM "Notes";
SELECT count(*) FROM likes;

CREATE FUNCTION verdict(statement text) RETURNS text
    RETURN CASE WHEN error_of(statement) ~ '^22023 .* needs the layout' THEN 'refused' ELSE error_of(statement) END;

-- Each of these is refused, so none is printed.
CREATE FUNCTION recent_likes() RETURNS SETOF likes STABLE LANGUAGE sql
    AS $$SELECT * FROM likes WHERE id > snowid_min('2024-01-01Z')$$;
SELECT statement, verdict(statement) FROM unnest(ARRAY[
    $$SELECT snowid_time(id => id) FROM likes$$,
    $$SELECT (snowid_decode(id)).* FROM likes$$,
    $$SELECT d.* FROM likes, snowid_decode(id) d$$,
    $$SELECT snowid_to_uuid(id) FROM likes$$,
    $$SELECT FROM likes WHERE snowid_between(id, '2024-01-01', 'infinity')$$,
    $$SELECT FROM likes WHERE snowid_max('2024-01-01') + 1 <= id$$,
    $$SELECT FROM likes WHERE id BETWEEN snowid_min('2024-01-01') AND snowid_max('2025-01-01', 'js53')$$,
    $$SELECT FROM likes WHERE id < snowid_horizon()$$,
    $$SELECT FROM likes WHERE (id, n) > (snowid_min('2024-01-01'), 0)$$,
    $$SELECT FROM likes WHERE id < (SELECT snowid_min('2024-01-01'))$$,
    $$SELECT FROM likes WHERE id < ALL (SELECT snowid_min('2024-01-01'))$$,
    $$SELECT FROM likes, snowid_min('2024-01-01') cutoff WHERE id < cutoff$$,
    $$SELECT FROM likes, (VALUES (snowid_min('2024-01-01')), (0)) v (cutoff) WHERE id < cutoff$$,
    $$WITH c AS MATERIALIZED (SELECT snowid_min('2024-01-01') AS cutoff) DELETE FROM likes USING c WHERE id < cutoff$$,
    $$SELECT count(*) FILTER (WHERE id > snowid_min('2024-01-01')) FROM likes$$,
    $$SELECT snowid_time(like_id) FROM liked$$,
    $$SELECT snowid_time(max(id)) FROM likes$$,
    $$SELECT snowid_time((SELECT id FROM likes LIMIT 1))$$,
    $$SELECT snowid_time(id) FROM likes GROUP BY id$$,
    $$SELECT snowid_time(id) FROM likes a FULL JOIN likes b USING (id)$$,
    $$SELECT snowid_time(id) FROM (SELECT 1 UNION SELECT id FROM likes) u (id)$$,
    $$SELECT (SELECT snowid_time(l.id)) FROM likes l$$,
    $$SELECT snowid_time(0, 'js53'), snowid_min('2024-01-01') FROM recent_likes()$$,
    $$SELECT FROM snowid_min('2024-01-01'), recent_likes()$$,
    $$INSERT INTO likes DEFAULT VALUES RETURNING snowid_time(id)$$,
    $$WITH new AS (INSERT INTO likes DEFAULT VALUES RETURNING id) SELECT snowid_time(id) FROM new$$,
    $$UPDATE likes SET n = snowid_worker(id)$$
]) statement WHERE verdict(statement) <> 'refused';

-- And none of these is.
SELECT statement, verdict(statement) FROM unnest(ARRAY[
    $$SELECT snowid_time(id, 'js53'), snowid_time(id, 'default'), snowid_time(layout => 'default', id => id) FROM likes$$,
    $$SELECT FROM likes WHERE id < snowid_min('2024-01-01', 'default')$$,
    $$SELECT snowid_time(n), snowid_to_base32(id) FROM likes WHERE n < snowid_min('2024-01-01')$$,
    $$SELECT snowid_time(count(id)) FROM likes$$,
    $$WITH RECURSIVE r (n) AS (SELECT 1::bigint UNION SELECT n FROM r) SELECT snowid_time(n) FROM r$$
]) statement WHERE verdict(statement) <> 'no error';

-- Only an answer that would differ is refused.  The columns: time, worker, sequence, all fields, bounds.
CREATE FUNCTION verdicts(definition text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('CREATE TABLE t (id %s)', definition);
    SELECT string_agg(verdict(format('SELECT %s FROM t', e)), ', ') INTO result
    FROM unnest(ARRAY['(snowid_decode(id)).created_at', 'snowid_worker(id)', '(snowid_decode(id)).sequence',
                      'snowid_decode(id)', 'id > snowid_min(now())']) e;
    DROP TABLE t;
    RETURN result;
END
$$;
CREATE DOMAIN safe_id AS bigint DEFAULT snowid_next('js53');
SELECT definition, verdicts(definition) FROM unnest(ARRAY[
    'bigint', 'bigint DEFAULT snowid_next()', $$bigint DEFAULT snowid_next('twitter')$$,
    $$bigint DEFAULT snowid_next('bulk')$$, $$bigint DEFAULT snowid_next('tsid')$$,
    $$bigint DEFAULT snowid_next(layout => 'js53'::text::snowid_layout)$$, 'safe_id',
    'bigint UNIQUE REFERENCES t (id)']) definition;

-- A partition without a default has its parent's.
CREATE TABLE parted (id bigint DEFAULT snowid_next('js53')) PARTITION BY RANGE (id);
CREATE TABLE part (n int, id bigint);
ALTER TABLE part DROP n;
ALTER TABLE parted ATTACH PARTITION part DEFAULT;
SELECT verdict('SELECT snowid_time(id) FROM part');

-- A cached plan is checked again when a default changes, be it another table's or a domain's.
ALTER TABLE likes ALTER id SET DEFAULT snowid_next();
ALTER DOMAIN safe_id DROP DEFAULT;
CREATE TABLE typed (id safe_id);
PREPARE of_flags AS SELECT snowid_time(note) FROM flags;
PREPARE of_typed AS SELECT snowid_time(id) FROM typed;
SELECT verdict('EXECUTE of_flags'), verdict('EXECUTE of_typed');
ALTER TABLE likes ALTER id SET DEFAULT snowid_next('js53');
SELECT verdict('EXECUTE of_flags'), verdict('EXECUTE of_typed');
ALTER DOMAIN safe_id SET DEFAULT snowid_next('js53');
SELECT verdict('EXECUTE of_typed');

-- A generated column is checked when its transaction commits, whichever column came first.
ALTER TABLE likes ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED;
CREATE TABLE shares (id bigint, created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
ALTER TABLE shares ALTER id SET DEFAULT snowid_next('js53');
BEGIN;
ALTER TABLE shares ALTER id SET DEFAULT snowid_next('js53');
ALTER TABLE shares DROP created_at;
ALTER TABLE shares ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id, 'js53')) STORED;
COMMIT;

-- What a dump may hold can be created and filled, but not queried by time.
CREATE INDEX ON likes (snowid_time(id)) WHERE id > snowid_min('2024-01-01Z');
SET check_function_bodies = off;
ALTER TABLE likes ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED;
RESET check_function_bodies;
ALTER TABLE likes ALTER n SET DEFAULT 0;
CREATE VIEW dated AS SELECT snowid_time(id) FROM likes;
CREATE MATERIALIZED VIEW stored AS SELECT snowid_time(id) FROM likes WITH NO DATA;
INSERT INTO likes DEFAULT VALUES;
SELECT verdict('TABLE dated'), verdict('REFRESH MATERIALIZED VIEW stored');
DELETE FROM likes WHERE created_at < now() - interval '90 days';
SET check_function_bodies = off;
REFRESH MATERIALIZED VIEW stored;
SELECT verdict('TABLE dated');

SET client_min_messages = warning;
DROP SCHEMA check_test CASCADE;
