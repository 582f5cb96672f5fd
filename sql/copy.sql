SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

-- A multi-row insert evaluates every default before it stores a row.  So a
-- (wrongly) STABLE default that looks at the table shows which kind COPY used.
CREATE SCHEMA copy_test;
GRANT ALL ON SCHEMA copy_test TO regress_snowid_user;
SET search_path = copy_test, public;
CREATE FUNCTION stored_bytes(name text) RETURNS bigint STABLE LANGUAGE plpgsql
    AS 'BEGIN RETURN pg_relation_size(name); END';
CREATE FUNCTION twice(id bigint) RETURNS bigint IMMUTABLE LANGUAGE sql AS 'SELECT id - id + 1';
CREATE DOMAIN snowflake AS bigint DEFAULT snowid_next();

CREATE FUNCTION copy_into(id_column text, OUT batched boolean, OUT distinct_ids bigint, OUT only_ones boolean)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($f$CREATE TABLE target (id %s, n int, seen bigint DEFAULT stored_bytes('target'))$f$, id_column);
    COPY target (n) FROM PROGRAM 'seq 100';
    SELECT max(seen) = 0, count(DISTINCT id), bool_and(id = 1) INTO batched, distinct_ids, only_ones FROM target;
    DROP TABLE target;
END
$$;
SELECT id_column, c.* FROM unnest(ARRAY[
    'bigint DEFAULT snowid_next()', $$bigint DEFAULT snowid_next('js53')$$, 'snowflake',
    'bigint DEFAULT twice(snowid_next())',
    $$bigint DEFAULT snowid_next(CASE WHEN now() IS NULL THEN 'js53'::snowid_layout END)$$,
    'bigint DEFAULT (snowid_next_batch(1))[1]']) id_column, copy_into(id_column) c;

-- Partitioned targets.
CREATE TABLE parted (id bigint PRIMARY KEY DEFAULT snowid_next(), n int) PARTITION BY HASH (id);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
COPY parted (n) FROM PROGRAM 'seq 5000';
SELECT count(DISTINCT id), count(DISTINCT tableoid) AS partitions FROM parted;

-- COPY ... WHERE evaluates the function for each row.
CREATE TABLE filtered (id bigint DEFAULT snowid_next(), n int);
COPY filtered (n) FROM PROGRAM 'seq 1000' WHERE snowid_next() > id;
SELECT count(DISTINCT id) FROM filtered;

-- So does COPY ... TO.
COPY (SELECT count(DISTINCT snowid_next()) FROM filtered) TO STDOUT;

-- ADD COLUMN gives each row its own ID, also from a trigger, a default or a query that COPY runs.
CREATE TABLE widened AS SELECT generate_series(1, 100) AS n;
CREATE FUNCTION widen(name text) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE widened ADD COLUMN %I bigint DEFAULT snowid_next()', name);
    RETURN 1;
END
$$;
CREATE FUNCTION widen_folded() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN widen('folded'); END$$;
CREATE FUNCTION widen_trigger() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM widen(TG_NAME); RETURN NEW; END$$;
CREATE TABLE driver (n int, a int DEFAULT widen('by_default'), b int);
CREATE TRIGGER before_row BEFORE INSERT ON driver FOR EACH ROW EXECUTE FUNCTION widen_trigger();
CREATE TRIGGER after_statement AFTER INSERT ON driver EXECUTE FUNCTION widen_trigger();
ALTER TABLE driver ALTER b SET DEFAULT widen_folded();
SELECT widen('plain');
COPY driver (n) FROM PROGRAM 'seq 1';
COPY (SELECT widen('by_query')) TO STDOUT;
SELECT key, count(DISTINCT value) FROM widened w, jsonb_each(to_jsonb(w) - 'n') GROUP BY key ORDER BY key;

-- The function is still volatile where that is refused.
\set VERBOSITY sqlstate
CREATE INDEX ON filtered ((n + snowid_next()));
\set VERBOSITY default
ALTER TABLE filtered ADD COLUMN g bigint GENERATED ALWAYS AS (snowid_next()) STORED;

-- The helpers are of no use to a caller.
SELECT error_of(statement) ~ '^(0A000|42883|42846)' AS refused FROM unnest(ARRAY[
    $$SELECT snowid_internal.next_for_copy('default', 'x')$$,
    $$SELECT snowid_internal.next_for_copy('default', 0)$$,
    $$SELECT snowid_internal.next_support('x')$$]) statement;

-- COPY obeys a REVOKE.
GRANT INSERT ON filtered TO regress_snowid_user;
BEGIN;
GRANT pg_execute_server_program TO regress_snowid_user;
REVOKE EXECUTE ON FUNCTION snowid_next() FROM PUBLIC;
SET ROLE regress_snowid_user;
COPY filtered (n) FROM PROGRAM 'seq 1';
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA copy_test CASCADE;
