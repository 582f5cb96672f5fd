\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA shop;
SET search_path = shop, public;

-- Keys are converted.  Other counters, references and keys in another layout stay.
CREATE TABLE customers (id serial PRIMARY KEY, number serial UNIQUE);
CREATE TABLE categories (id smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE orders (id bigserial PRIMARY KEY, customer int REFERENCES customers, category smallint REFERENCES categories);
CREATE TABLE profiles (id serial PRIMARY KEY REFERENCES customers);
CREATE TABLE log (id int DEFAULT nextval('orders_id_seq'));
CREATE TABLE posts (id bigint PRIMARY KEY DEFAULT snowid_next('js53'));
CREATE TABLE codes (id int PRIMARY KEY);
CREATE VIEW categorized AS SELECT id, category FROM orders;
COMMENT ON VIEW categorized IS 'a comment';
SELECT kind, object, regexp_replace(detail, '\n.*| TO .*', ' ...') FROM snowid_convert_plan('shop', widen => '{%}');
SELECT detail FROM snowid_convert_plan('shop', 'js53', '{log}');
SELECT count(*) FROM snowid_convert_plan('shop', tables => '{}');
SELECT error_of(format('SELECT snowid_convert_schema(%s)', arguments)) FROM unnest(ARRAY[
    $$NULL$$, $$'shop', NULL$$, $$'shop', tables => '{log,NULL}'$$, $$'shop', tables => '{log,codes}'$$,
    $$'public', tables => '{log}'$$, $$'shop', tables => '{categorized}'$$]) arguments;
SELECT snowid_convert_schema('information_schema');
SELECT snowid_convert_schema('shop', widen => '{%}');
SELECT kind, object FROM snowid_convert_plan('shop');
SET client_min_messages = warning;
DROP SCHEMA shop CASCADE;

-- Every blocker is in the plan, and in one error.
CREATE SCHEMA shop;
CREATE FUNCTION narrow(int) RETURNS boolean IMMUTABLE RETURN true;
CREATE DOMAIN small_key AS int;
CREATE TYPE pair AS (a int, b int);
CREATE TABLE t (id serial PRIMARY KEY, n int);
CREATE TABLE generated (id int REFERENCES t, twice bigint GENERATED ALWAYS AS (id * 2) STORED);
CREATE TABLE domained (id small_key REFERENCES t);
CREATE TABLE parted (id int REFERENCES t) PARTITION BY HASH ((id + 1));
CREATE TABLE typed OF pair (FOREIGN KEY (a) REFERENCES t);
CREATE TABLE mother (id int REFERENCES t);
CREATE TABLE father (id int);
CREATE TABLE child () INHERITS (mother, father);
CREATE TABLE classy (id int REFERENCES t);
CREATE INDEX ON classy USING brin (id int4_bloom_ops);
CREATE TABLE by_list (id int REFERENCES t, n int) PARTITION BY LIST (n);
CREATE TABLE by_list_1 PARTITION OF by_list (UNIQUE (id, n)) DEFAULT;
CREATE UNIQUE INDEX ON by_list (id, n);
CREATE VIEW v AS SELECT id FROM t;
CREATE TABLE holds_rows (r t[], w v);
CREATE FUNCTION known(bigint) RETURNS boolean RETURN $1 IN (SELECT id FROM t);
CREATE TABLE checked (x bigint CHECK (known(x)));
CREATE VIEW circle AS SELECT id FROM t;
CREATE FUNCTION round_trip() RETURNS bigint RETURN (SELECT count(*) FROM circle);
CREATE OR REPLACE VIEW circle AS SELECT id FROM t WHERE id > round_trip();
CREATE VIEW member AS SELECT id FROM t;
ALTER EXTENSION plpgsql ADD VIEW member;
CREATE TABLE identified (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int DEFAULT nextval('t_id_seq'));
ALTER TABLE t ALTER n SET DEFAULT nextval('identified_id_seq');
CREATE TABLE high (id bigserial);
INSERT INTO high VALUES (9e18);

-- These are fine.
CREATE FUNCTION of_row(t) RETURNS int LANGUAGE sql AS 'SELECT $1.n';
CREATE VIEW fine AS SELECT id, narrow(n), of_row(t), ctid FROM t GROUP BY id;

SELECT object, detail FROM snowid_convert_plan('shop', widen => '{%}') WHERE kind = 'blocker';
SELECT split_part(e, ' | ', 1), split_part(e, ' | ', 2), cardinality(string_to_array(e, E'\n')) AS lines
FROM error_of($$SELECT snowid_convert_schema('shop', widen => '{%}')$$) e;
SELECT pg_get_serial_sequence('t', 'id');
ALTER EXTENSION plpgsql DROP VIEW member;
DROP SCHEMA shop CASCADE;

-- An operator that a definition cannot name must be on the search_path.
CREATE SCHEMA shop;
CREATE SCHEMA operators;
CREATE OPERATOR operators.= (FUNCTION = texteq, LEFTARG = text, RIGHTARG = text);
CREATE TABLE t (id serial, a text);
SET search_path = operators, pg_catalog, shop, public;
CREATE VIEW shop.v AS SELECT id, nullif(a, '') FROM t;
SELECT count(*) FROM snowid_convert_plan('shop', widen => '{%}') WHERE kind = 'blocker';
SET search_path = shop, public;
SELECT object, detail FROM snowid_convert_plan('shop', widen => '{%}') WHERE kind = 'blocker';
DROP SCHEMA shop, operators CASCADE;

-- What parses only while the key is an integer stops the conversion as it runs, and undoes it.
CREATE SCHEMA shop;
CREATE FUNCTION narrow(int) RETURNS boolean IMMUTABLE RETURN true;
CREATE TABLE t (id serial PRIMARY KEY);
CREATE VIEW calls AS SELECT narrow(id) FROM t;
SELECT error_of($$SELECT snowid_convert('t', 'id')$$);
DROP VIEW calls;
CREATE INDEX ON t (id) WHERE narrow(id);
SELECT error_of($$SELECT snowid_convert('t', 'id')$$);
SELECT pg_get_serial_sequence('t', 'id');
DROP SCHEMA shop CASCADE;

-- An ordinary role can convert what it could make again itself.
CREATE SCHEMA shop AUTHORIZATION regress_snowid_user;
CREATE SCHEMA closed;
GRANT USAGE ON SCHEMA closed TO regress_snowid_user;
SET ROLE regress_snowid_user;
CREATE TABLE t (id serial PRIMARY KEY);
CREATE VIEW mine AS TABLE t;
GRANT SELECT ON mine TO pg_monitor WITH GRANT OPTION;
GRANT USAGE ON SCHEMA shop TO pg_monitor;
SET ROLE pg_monitor;
GRANT SELECT ON mine TO PUBLIC;
RESET ROLE;
CREATE TABLE unchecked (id bigint REFERENCES t);
ALTER TABLE unchecked DISABLE TRIGGER ALL;
CREATE VIEW theirs AS TABLE t;
CREATE VIEW closed.given AS TABLE t;
ALTER VIEW closed.given OWNER TO regress_snowid_user;
SET SESSION AUTHORIZATION regress_snowid_user;
SELECT object, regexp_replace(detail, 'to role .*', 'to role ...')
FROM snowid_convert_plan('shop', widen => '{%}') WHERE kind = 'blocker';
DROP VIEW theirs, closed.given;
REVOKE GRANT OPTION FOR SELECT ON mine FROM pg_monitor CASCADE;
RESET SESSION AUTHORIZATION;
ALTER TABLE unchecked ENABLE TRIGGER ALL;
SET SESSION AUTHORIZATION regress_snowid_user;
SELECT snowid_convert_schema('shop', widen => '{%}');
SELECT has_table_privilege('pg_monitor', 'mine', 'SELECT'), pg_typeof(max(id)) FROM mine;
RESET SESSION AUTHORIZATION;
DROP SCHEMA shop, closed CASCADE;

-- Suspects, beside innocents.
CREATE SCHEMA shop;
CREATE TABLE categories (id serial PRIMARY KEY CHECK (id < 1000));
CREATE TABLE "Users" (id smallserial PRIMARY KEY);
CREATE TABLE posts (author smallint REFERENCES "Users");
CREATE TABLE ranged (id bigserial PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM (1) TO (1000);
CREATE TABLE audit (user_ids int[], watchers smallint[], wide bigint[], id int, paid int, category_count int);
CREATE TYPE pair AS (category_id int, n int);
INSERT INTO categories VALUES (-1);
CREATE FUNCTION takes(p_category_id int, amount int) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION unnamed(int) RETURNS void LANGUAGE sql AS 'DELETE FROM categories WHERE id = $1';
CREATE FUNCTION builds(statement text, row_id int) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE $1 USING $2; END';
CREATE FUNCTION gives() RETURNS int LANGUAGE sql AS 'SELECT max(id) FROM categories';
CREATE FUNCTION keeps() RETURNS void LANGUAGE plpgsql AS 'DECLARE v_user_id INTEGER; n int; BEGIN END';
CREATE FUNCTION last() RETURNS bigint LANGUAGE sql AS 'SELECT LASTVAL()';
CREATE FUNCTION next() RETURNS bigint LANGUAGE sql AS $$SELECT nextval('shop."Users_id_seq"')$$;
CREATE FUNCTION innocent(int, category_id bigint) RETURNS int LANGUAGE sql AS 'SELECT $1';
CREATE VIEW current AS SELECT currval('categories_id_seq');
CREATE VIEW casts AS SELECT chr(id) FROM "Users";
CREATE FUNCTION current_user_id() RETURNS int LANGUAGE sql AS $$SELECT current_setting('app.who')::int$$;
CREATE TABLE notes (ranged bigint REFERENCES ranged DEFAULT current_setting('app.which')::int, body jsonb);
CREATE POLICY own ON notes USING (ranged = nullif(current_setting('app.which', true), '')::int);
CREATE VIEW fields AS SELECT ranged, (body->>'category_id')::int AS category, (body->>'size')::int AS size FROM notes;
CREATE FUNCTION lists() RETURNS TABLE (who int, name text) LANGUAGE sql AS $$SELECT id, '' FROM categories$$;
CREATE FUNCTION collects() RETURNS void LANGUAGE plpgsql
    AS 'DECLARE picked int[]; n int; BEGIN picked := ARRAY(SELECT id FROM categories); END';
CREATE VIEW listed AS SELECT array_agg(id)::int[], count(id)::int FROM ranged;
CREATE VIEW mean AS SELECT sum(id) / count(*) FROM categories;
CREATE VIEW mean_paid AS SELECT sum(paid) / count(c.id) FROM categories c, audit;
CREATE VIEW padded AS SELECT lpad(id::text, 8, '0'), 1000 * id AS scaled FROM ranged;

-- Triggers that lock by the key or set it, and one that only reads it.
CREATE FUNCTION locks() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN PERFORM pg_advisory_xact_lock(7, new.id), pg_try_advisory_lock(hashtext(lower('a')), new.id); RETURN new; END$$;
CREATE FUNCTION reads() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(greatest(7, new.id));
    IF new.id = 1 THEN INSERT INTO posts VALUES (new.id); END IF;
    RETURN new;
END$$;
CREATE FUNCTION assigns() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.id = nextval('legacy'); RETURN new; END$$;
CREATE FUNCTION selects() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN SELECT nextval('legacy') INTO new."id"; RETURN new; END$$;
CREATE TABLE triggered (id int PRIMARY KEY);
SELECT format('CREATE TRIGGER %s BEFORE INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION %1$s()', f)
FROM unnest('{locks,reads,assigns,selects}'::text[]) f \gexec
CREATE TRIGGER generic BEFORE INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION reads(id, legacy);

SELECT object, detail FROM snowid_convert_plan('shop', tables => '{categories,"\"Users\"",ranged}') WHERE kind = 'suspect';
DROP FUNCTION takes, unnamed, builds, gives, keeps, last, next;
DROP VIEW current;
DROP TABLE audit CASCADE;
SELECT snowid_convert('triggered', 'id');
DROP SCHEMA shop CASCADE;

-- What was made for other keys than the new layout's.
CREATE SCHEMA shop;
SET client_min_messages = error;
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowid_next('js53'),
                made timestamptz GENERATED ALWAYS AS (snowid_time(id, 'js53')) STORED);
CREATE TABLE refers (t bigint REFERENCES t,
                     day date GENERATED ALWAYS AS (snowid_time(t, 'js53') AT TIME ZONE 'UTC') STORED);
CREATE VIEW v AS SELECT (snowid_decode(id, 'js53')).* FROM t;
CREATE TABLE alike (id bigint DEFAULT snowid_next(), made timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
SET client_min_messages = warning;
SELECT error_of($$SELECT snowid_convert('t', 'id')$$);
SELECT error_of($$SELECT snowid_convert('t', 'id', 'js53')$$);
SELECT error_of($$SELECT snowid_convert('alike', 'id', 'tsid')$$);
ALTER TABLE t DROP made;
DROP TABLE refers, alike;
SELECT snowid_convert('t', 'id');

CREATE TABLE ranged (id bigserial) PARTITION BY RANGE (id);
CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO (1000);
SELECT error_of($$SELECT snowid_convert_schema('shop')$$);
SELECT snowid_convert('ranged', 'id', 'js53');
CREATE TABLE ranged_2 PARTITION OF ranged FOR VALUES FROM (1000) TO (snowid_min(now() + '1 day', 'js53'));
SELECT error_of($$SELECT snowid_convert('ranged', 'id')$$);
BEGIN;
CREATE TABLE ranged_3 PARTITION OF ranged FOR VALUES FROM (snowid_min(now() - interval '1 day', 'default')) TO (MAXVALUE);
SELECT snowid_convert('ranged', 'id');
ROLLBACK;
CREATE TABLE ranged_rest PARTITION OF ranged DEFAULT;
SELECT snowid_convert('ranged', 'id');
INSERT INTO ranged DEFAULT VALUES RETURNING tableoid::regclass;
DROP SCHEMA shop CASCADE;

-- pgEdge snowflake's SQL surface, and what its conversion leaves of an identity.
CREATE SCHEMA shop;
CREATE SCHEMA snowflake;
CREATE FUNCTION snowflake.nextval(regclass) RETURNS bigint LANGUAGE sql RETURN snowid_next('pgedge');
CREATE TABLE was_serial (id bigserial PRIMARY KEY);
ALTER TABLE was_serial ALTER id SET DEFAULT snowflake.nextval('was_serial_id_seq');
CREATE TABLE was_identity (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE owners (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
UPDATE pg_attribute SET attidentity = '' WHERE attrelid IN ('was_identity'::regclass, 'owners'::regclass);
ALTER TABLE was_identity ALTER id SET DEFAULT snowflake.nextval('was_identity_id_seq');
ALTER TABLE owners ALTER id SET DEFAULT snowflake.nextval('owners_id_seq'), OWNER TO regress_snowid_user;
GRANT USAGE ON SCHEMA shop TO regress_snowid_user;
INSERT INTO was_identity DEFAULT VALUES;
SELECT snowid_convert('was_identity', 'id');
INSERT INTO was_serial VALUES (snowid_min(now() + interval '20 minutes', 'pgedge'));
SELECT regexp_replace(detail, '\d{10,}|after .*', '...', 'g') FROM snowid_convert_plan('shop', 'pgedge') WHERE kind = 'blocker';
TRUNCATE was_serial;
RESET client_min_messages;
SET ROLE regress_snowid_user;
SELECT snowid_convert('owners', 'id', 'pgedge');
RESET ROLE;
SELECT snowid_convert_schema('shop', 'pgedge');
SELECT count(*) AS sequences FROM pg_class WHERE relnamespace = 'shop'::regnamespace AND relkind = 'S';
INSERT INTO was_identity DEFAULT VALUES;
SELECT count(*) FROM was_identity WHERE snowid_time(id, 'pgedge') > now() - interval '1 hour';
SET client_min_messages = warning;
DROP SCHEMA shop, snowflake CASCADE;
