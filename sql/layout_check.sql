-- A call that leaves out its layout is refused on a column that has another.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA check_test;
SET search_path = check_test, public;
SET client_min_messages = error; -- a generated time warns unless snowid is preloaded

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
CREATE FUNCTION cutoff() RETURNS bigint STABLE LANGUAGE sql AS $$SELECT snowid_min('2024-01-01Z')$$;
CREATE FUNCTION is_old(bigint) RETURNS boolean STABLE LANGUAGE sql AS 'SELECT snowid_time($1) < now()';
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
    $$UPDATE likes SET n = snowid_worker(id)$$,
    $$WITH c AS (SELECT * FROM snowid_min(now() - interval '90 days') cutoff) DELETE FROM likes USING c WHERE id < cutoff$$,
    $$WITH c AS (SELECT * FROM snowid_min('2024-01-01') cutoff) DELETE FROM likes USING c WHERE id < cutoff$$,
    $$DELETE FROM likes WHERE id < snowid_min(now() - interval '90 days') - 1::bigint$$,
    $$DELETE FROM likes WHERE id - snowid_min(now()) < 0$$,
    $$DELETE FROM likes WHERE id::numeric < snowid_min(now())::numeric$$,
    $$DELETE FROM likes WHERE id <@ int8range(0, snowid_min(now()))$$,
    $$DELETE FROM likes WHERE id < ANY (ARRAY[snowid_min(now())])$$,
    $$DELETE FROM likes WHERE id < snowid_at(now() - interval '90 days')$$,
    $$DELETE FROM likes WHERE id < snowid_make('2024-01-01', 0, 0)$$,
    $$DELETE FROM likes WHERE id < cutoff()$$,
    $$DELETE FROM likes WHERE is_old(id)$$,
    $$DELETE FROM likes WHERE id IN (SELECT id FROM recent_likes())$$,
    $$DELETE FROM likes l USING likes, LATERAL (SELECT * FROM snowid_decode(likes.id)) d
      WHERE l.id = likes.id AND d.created_at < now() - interval '90 days'$$,
    $$DELETE FROM likes WHERE EXISTS (SELECT FROM (SELECT * FROM snowid_decode(id)) d WHERE created_at < now())$$,
    $$DELETE FROM likes WHERE ctid IN (SELECT ctid FROM likes WHERE id + 0 * n < snowid_min(now()) LIMIT 9)$$,
    $$DELETE FROM liked WHERE abs(like_id) < snowid_min(now())$$,
    $$DELETE FROM flags WHERE abs(note) < snowid_min(now())$$,
    $$WITH gone AS (DELETE FROM likes WHERE abs(id) < snowid_min(now()) RETURNING id) TABLE gone$$
]) statement WHERE verdict(statement) <> 'refused';

-- And none of these is.
SELECT statement, verdict(statement) FROM unnest(ARRAY[
    $$SELECT snowid_time(id, 'js53'), snowid_time(id, 'default'), snowid_time(layout => 'default', id => id) FROM likes$$,
    $$SELECT FROM likes WHERE id < snowid_min('2024-01-01', 'default')$$,
    $$SELECT snowid_time(n), snowid_to_base32(id) FROM likes WHERE n < snowid_min('2024-01-01')$$,
    $$SELECT snowid_time(count(id)) FROM likes$$,
    $$DELETE FROM likes WHERE id < snowid_min('2024-01-01', 'js53') RETURNING snowid_time(n)$$,
    $$DELETE FROM likes WHERE id = 5 AND n < snowid_min(now())$$,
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

-- DDL is refused at its statement, whichever column came first.
BEGIN;
CREATE TABLE shares (id bigint, created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
CREATE TABLE posts (id bigint PRIMARY KEY DEFAULT snowid_next('pgedge'),
                    created_at timestamptz GENERATED ALWAYS AS (snowid_time(id, 'pgedge')) STORED);
CREATE TABLE users (id bigint PRIMARY KEY DEFAULT snowid_next());
CREATE TABLE visits (user_id bigint REFERENCES users, day date GENERATED ALWAYS AS (snowid_time(user_id) AT TIME ZONE 'UTC') STORED);
CREATE DOMAIN plain_id AS bigint DEFAULT snowid_next();
CREATE TABLE of_domain (id plain_id, created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
CREATE FUNCTION time_of(bigint) RETURNS timestamptz IMMUTABLE RETURN snowid_time($1);
SELECT statement, verdict(statement) FROM unnest(ARRAY[
    $$ALTER TABLE likes ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED$$,
    $$ALTER TABLE likes ADD created_at timestamp(3) GENERATED ALWAYS AS (snowid_time(id) AT TIME ZONE 'UTC') STORED$$,
    $$ALTER TABLE likes ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id, 'tsid')) STORED$$,
    $$ALTER TABLE likes ADD created_at timestamptz GENERATED ALWAYS AS (time_of(id)) STORED$$,
    $$ALTER TABLE likes ADD worker int GENERATED ALWAYS AS (snowid_worker(id)) STORED$$,
    $$ALTER TABLE likes ADD is_old boolean GENERATED ALWAYS AS (id < snowid_min('2024-01-01Z')) STORED$$,
    $$CREATE TABLE t (id bigint DEFAULT snowid_next('js53'), at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED)$$,
    $$CREATE SCHEMA s CREATE TABLE t (id bigint REFERENCES likes, at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED)$$,
    $$ALTER TABLE shares ALTER id SET DEFAULT snowid_next('js53')$$,
    $$ALTER TABLE shares ADD FOREIGN KEY (id) REFERENCES likes$$,
    $$ALTER TABLE posts ALTER id SET DEFAULT snowid_next()$$,
    $$ALTER TABLE users ALTER id SET DEFAULT snowid_next('tsid')$$,
    $$ALTER DOMAIN plain_id SET DEFAULT snowid_next('js53')$$
]) statement WHERE verdict(statement) <> 'refused';
SELECT error_of($$ALTER TABLE users ADD made timestamp GENERATED ALWAYS AS (snowid_time(id)) STORED$$);
SELECT error_of($$ALTER TABLE users ADD made date GENERATED ALWAYS AS (snowid_time(id)) STORED$$) ~ 'time zone';

-- These change no time, or keep each layout to its own keys.
ALTER TABLE shares ALTER id SET DEFAULT snowid_next('twitter');
ALTER TABLE posts ALTER id DROP DEFAULT;
ALTER TABLE likes ALTER id SET DEFAULT snowid_next(), ADD created_at timestamptz GENERATED ALWAYS AS (
    CASE WHEN id < 2 ^ 53 THEN snowid_time(id, 'js53') ELSE snowid_time(id) END) STORED;
ROLLBACK;

-- What a dump may hold can be created and filled, but not queried by time.
CREATE INDEX ON likes (snowid_time(id)) WHERE id > snowid_min('2024-01-01Z');
SET check_function_bodies = off;
ALTER TABLE likes ADD created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED;
RESET check_function_bodies;
ALTER TABLE likes ALTER n SET DEFAULT 0, OWNER TO CURRENT_USER;
CREATE TABLE copied (LIKE likes INCLUDING ALL);
CREATE VIEW dated AS SELECT snowid_time(id) FROM likes;
CREATE MATERIALIZED VIEW stored AS SELECT snowid_time(id) FROM likes WITH NO DATA;
INSERT INTO likes DEFAULT VALUES;
SELECT verdict('TABLE dated'), verdict('REFRESH MATERIALIZED VIEW stored');
DELETE FROM likes WHERE created_at < now() - interval '90 days';
SET check_function_bodies = off;
SET client_min_messages = warning;
REFRESH MATERIALIZED VIEW stored;
SELECT verdict('TABLE dated');

SET client_min_messages = warning;
DROP SCHEMA check_test CASCADE;
