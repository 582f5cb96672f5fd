\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE ROLE regress_snowid_writer;
CREATE ROLE regress_snowid_column_writer;
CREATE ROLE regress_snowid_view_writer;
CREATE ROLE regress_snowid_deleter;
CREATE ROLE regress_snowid_reader;
CREATE SCHEMA back AUTHORIZATION regress_snowid_user;
CREATE SCHEMA "Back ""2""" AUTHORIZATION regress_snowid_user;
GRANT USAGE ON SCHEMA back TO PUBLIC;
SET search_path = back, public;

CREATE TEMP VIEW defaults AS
    SELECT adrelid::regclass::text COLLATE "C" AS rel, attname, attgenerated, pg_get_expr(adbin, adrelid)
    FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum JOIN pg_class c ON c.oid = adrelid
    WHERE relnamespace::regnamespace::text ILIKE '%back%' ORDER BY 1, 2;
GRANT SELECT ON defaults TO PUBLIC;
SET ROLE regress_snowid_user;
SET client_min_messages = error;

-- An owner who is no superuser reverts every kind of key and of generated time.
CREATE TABLE orders (
    id bigint PRIMARY KEY DEFAULT snowid_next(), item text,
    created_at timestamptz NOT NULL GENERATED ALWAYS AS (snowid_time(id)) STORED,
    utc timestamp(3) GENERATED ALWAYS AS (snowid_time(id, 'default') AT TIME ZONE 'UTC') STORED,
    loud text GENERATED ALWAYS AS (upper(item)) STORED);
CREATE INDEX own_index ON orders (utc, item);
CREATE INDEX own_by_item ON orders (item, id);
CREATE STATISTICS told_to_add ON (snowid_time(id)) FROM orders;
CREATE STATISTICS unrelated ON id, item FROM orders;
CREATE TABLE "Like's %s" (
    "Id" bigint DEFAULT snowid_next('js53'),
    "At" timestamptz(3) GENERATED ALWAYS AS ((snowid_decode("Id", 'js53')).created_at) STORED);
CREATE TABLE receipts (
    id bigint PRIMARY KEY REFERENCES orders, created_at timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
CREATE TABLE counted (id serial PRIMARY KEY);

CREATE DOMAIN key AS bigint DEFAULT snowid_next();
CREATE TABLE a_member (team key);
CREATE TABLE teams (id key PRIMARY KEY);
ALTER TABLE a_member ADD FOREIGN KEY (team) REFERENCES teams;

CREATE TABLE events (id bigint DEFAULT snowid_next(), region int, made timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED)
    PARTITION BY RANGE (id);
CREATE TABLE "Back ""2""".events_1 PARTITION OF events DEFAULT;
CREATE TABLE base (id bigint DEFAULT snowid_next(), made timestamptz GENERATED ALWAYS AS (snowid_time(id)) STORED);
CREATE TABLE derived () INHERITS (base);
CREATE TABLE bare (id bigint, region int) PARTITION BY LIST (region);
CREATE TABLE bare_1 PARTITION OF bare (id DEFAULT snowid_next()) FOR VALUES IN (1);
CREATE TABLE bare_2 PARTITION OF bare (id DEFAULT snowid_next()) FOR VALUES IN (2);
CREATE TABLE bare_3 PARTITION OF bare (id DEFAULT 3) FOR VALUES IN (3);

-- The usual name may be taken, or too long.
CREATE TABLE taken (id bigint DEFAULT snowid_next());
CREATE SEQUENCE taken_id_seq;
CREATE TABLE a_table_with_a_name_that_is_as_long_as_postgresql_lets_it_be_1 (id bigint DEFAULT snowid_next());
CREATE TABLE a_table_with_a_name_that_is_as_long_as_postgresql_lets_it_be_2 (id bigint DEFAULT snowid_next());

-- A key far ahead, in a child table and hidden by a policy.
INSERT INTO derived VALUES (9000000000000000000);
ALTER TABLE base ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

GRANT INSERT ON orders TO regress_snowid_writer;
GRANT INSERT (item) ON orders TO regress_snowid_column_writer;
GRANT SELECT ON orders TO regress_snowid_reader;
CREATE VIEW items AS SELECT item FROM orders;
CREATE VIEW goods AS TABLE items;
GRANT INSERT ON goods TO regress_snowid_view_writer;
CREATE RULE reorder AS ON DELETE TO counted DO INSERT INTO orders (item) VALUES ('again');
GRANT DELETE ON counted TO regress_snowid_deleter;

INSERT INTO orders (item) VALUES ('skis'), ('wax');
INSERT INTO "Like's %s" DEFAULT VALUES;
INSERT INTO teams DEFAULT VALUES;
CREATE TEMP TABLE old_orders AS TABLE orders;
CREATE TEMP TABLE old_files AS SELECT oid, relfilenode FROM pg_class WHERE relkind = 'r' AND relnamespace = 'back'::regnamespace;
-- IDs that are not in the table: one of ours, and the last that another server could make in a burst.
SELECT snowid_next() AS issued, snowid_max(clock_timestamp() + '5 s') AS issued_elsewhere \gset

-- One table, then the rest, then nothing.
RESET client_min_messages;
BEGIN;
SELECT snowid_revert_schema('back', '{teams}');
SELECT * FROM defaults WHERE rel IN ('teams', 'a_member', 'taken');
ROLLBACK;
SET client_min_messages = warning;
\set VERBOSITY sqlstate
SELECT snowid_revert_schema('back', '{events}');
\set VERBOSITY default
SELECT snowid_revert_schema('back');
RESET client_min_messages;
SELECT snowid_revert_schema('back');
TABLE defaults;
SELECT indexdef FROM pg_indexes WHERE schemaname ILIKE 'back%' AND indexname !~ 'pkey' ORDER BY indexname COLLATE "C";
SELECT stxname FROM pg_statistic_ext WHERE stxnamespace = 'back'::regnamespace;
SELECT count(*) AS rewritten FROM old_files o JOIN pg_class c USING (oid) WHERE c.relfilenode <> o.relfilenode;
SELECT pg_get_serial_sequence('orders', 'id'), relforcerowsecurity FROM pg_class WHERE oid = 'base'::regclass;

-- Nothing needs the extension any more, and its going takes no column along.
RESET ROLE;
BEGIN;
SET LOCAL client_min_messages = warning;
DROP EXTENSION snowid;
SELECT count(*) AS same_rows FROM orders o JOIN old_orders old ON o::text = old::text;
INSERT INTO orders DEFAULT VALUES
    RETURNING id > :issued, id > :issued_elsewhere, created_at = now(), utc = (now() AT TIME ZONE 'UTC')::timestamp(3);
INSERT INTO "Like's %s" DEFAULT VALUES RETURNING "Id" > (SELECT max("Id") FROM "Like's %s"), "Id" < 2 ^ 53;
INSERT INTO base DEFAULT VALUES RETURNING id;
INSERT INTO "Back ""2""".events_1 DEFAULT VALUES RETURNING id > :issued, made = now();
INSERT INTO teams DEFAULT VALUES;
SELECT left(error_of('INSERT INTO a_member DEFAULT VALUES'), 5) AS foreign_key_violation;
ROLLBACK;

-- Whoever could insert still can, and nobody else may use the sequence.
INSERT INTO counted DEFAULT VALUES;
SELECT role, error_of(format('SET LOCAL ROLE regress_snowid_%s; %s; RESET ROLE', role, statement)) FROM (VALUES
    ('writer', 'INSERT INTO orders DEFAULT VALUES'), ('column_writer', $$INSERT INTO orders (item) VALUES ('')$$),
    ('view_writer', $$INSERT INTO goods VALUES ('')$$), ('deleter', 'DELETE FROM counted'),
    ('reader', $$SELECT nextval('orders_id_seq')$$)) tries (role, statement);

-- A superuser's call leaves the sequence to the table's owner, and it goes with the table.
-- Its layout has run out.
CREATE TABLE given (id bigint DEFAULT snowid_next('time:31 worker:10 sequence:3 epoch:1990-01-01 tick:10ms'));
ALTER TABLE given OWNER TO regress_snowid_user;
SELECT snowid_revert_schema('back');
SELECT relowner::regrole, nextval(oid) = 2 ^ 44 FROM pg_class WHERE oid = 'given_id_seq'::regclass;
DROP TABLE given;
SELECT to_regclass('given_id_seq') IS NULL;

SET client_min_messages = error;
DROP SCHEMA back, "Back ""2""" CASCADE;
DROP ROLE regress_snowid_writer, regress_snowid_column_writer, regress_snowid_view_writer,
    regress_snowid_deleter, regress_snowid_reader;

-- What cannot be undone is listed together, and nothing changes.
CREATE SCHEMA back;
CREATE SCHEMA other;
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowid_next(), CONSTRAINT dated CHECK (snowid_time(id) > '2020-01-01'));
CREATE INDEX by_time ON orders (snowid_time(id));
CREATE POLICY recent ON orders USING (snowid_between(id, now(), 'infinity'));
CREATE VIEW other.decoded AS SELECT snowid_time(id) FROM orders;
CREATE FUNCTION other.mint() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.id := SNOWID_NEXT(); RETURN new; END';
CREATE TRIGGER mint BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION other.mint();
CREATE FUNCTION purge() RETURNS void LANGUAGE sql AS 'DELETE FROM orders WHERE id < snowid_min(now())';
CREATE TABLE lines (
    code text DEFAULT snowid_to_base62(snowid_next()), layouts snowid_layout[], order_id bigint REFERENCES orders,
    ordered_at timestamptz GENERATED ALWAYS AS (snowid_time(order_id)) STORED,
    id bigint DEFAULT snowid_next(), worker int GENERATED ALWAYS AS (snowid_worker(id)) STORED,
    wait interval, due timestamp GENERATED ALWAYS AS ((snowid_time(id) AT TIME ZONE 'UTC') + wait) STORED);
CREATE VIEW health AS SELECT worker_id FROM snowid_status;
CREATE FUNCTION parsed() RETURNS bigint RETURN snowid_next();
CREATE DOMAIN key AS bigint DEFAULT snowid_next();
CREATE DOMAIN dated AS bigint DEFAULT snowid_next() CONSTRAINT dated CHECK (snowid_time(VALUE) > '2020-01-01');
CREATE TABLE other.borrower (id key);
CREATE TABLE other.parent (id bigint DEFAULT snowid_next()) PARTITION BY HASH (id);
CREATE TABLE part PARTITION OF other.parent FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE SCHEMA cron;
CREATE TABLE cron.job (jobid, database, command) AS VALUES
    (1, current_database(), $$SELECT snowid_maintain_partitions('back.orders', '1 day')$$),
    (2, current_database(), 'VACUUM back.orders'), (3, 'elsewhere', $$SELECT snowid_partitions('orders')$$);

-- These are not in the way.
CREATE TABLE fine (id bigint DEFAULT snowid_next());
CREATE VIEW other.unrelated AS SELECT snowid_next(), worker_id FROM snowid_status;
CREATE FUNCTION undo(snowid_keys int) RETURNS void LANGUAGE sql AS $$SELECT snowid_revert_schema('back') WHERE snowid_keys > 0$$;

CREATE TEMP TABLE old_defaults AS TABLE defaults;
SELECT snowid_revert_schema('back');
SELECT snowid_revert_schema('back', '{orders}');
TABLE defaults EXCEPT TABLE old_defaults;

GRANT USAGE ON SCHEMA back TO regress_snowid_user;
CREATE STATISTICS theirs ON (snowid_time(id)) FROM fine;
SET ROLE regress_snowid_user;
SELECT regexp_replace(error_of($$SELECT snowid_revert_schema('back', '{fine}')$$), 'role [^.]*', 'role ...', 'g');
RESET ROLE;

SELECT error_of(format('SELECT snowid_revert_schema(%s)', arguments)) FROM unnest(ARRAY[
    $$NULL$$, $$'back', '{fine,NULL}'$$, $$'back', '{health}'$$, $$'other', '{fine}'$$]) arguments;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT error_of($$SELECT snowid_revert_schema('back', '{fine}')$$);
ROLLBACK;
SELECT snowid_revert_schema('back', '{fine}');
DROP SCHEMA back, other, cron CASCADE;

-- Nor does the extension take along a generated column, or one that was made ordinary by hand.
BEGIN;
CREATE TABLE public.by_hand (id bigint, created_at timestamptz GENERATED ALWAYS AS (snowid_time(id, 'js53')) STORED);
SELECT left(error_of('DROP EXTENSION snowid'), 5);
CREATE SCHEMA passing;
DROP SCHEMA passing;
ALTER TABLE by_hand ALTER created_at DROP EXPRESSION;
DROP EXTENSION snowid;
SELECT count(created_at) FROM by_hand;
ROLLBACK;
