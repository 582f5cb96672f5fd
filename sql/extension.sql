SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

-- Every object has a comment.
SELECT pg_describe_object(classid, objid, 0) AS uncommented
FROM pg_depend d
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowid')
  AND NOT EXISTS (SELECT FROM pg_description c WHERE (c.classoid, c.objoid) = (d.classid, d.objid))
  AND NOT EXISTS (SELECT FROM pg_type t LEFT JOIN pg_class r ON r.oid = t.typrelid
                  WHERE t.oid = d.objid AND (t.typcategory = 'A' OR r.relkind <> 'c'));

SELECT oid::regprocedure, provolatile, proisstrict, proparallel
FROM pg_proc WHERE proname ~ '^snowid_' AND pronamespace = 'public'::regnamespace
ORDER BY oid::regprocedure::text COLLATE "C";

-- A new mark covers the next ID after the extension is replaced, or that is rolled back.
CREATE FUNCTION pg_temp.is_covered() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    made timestamptz := snowid_time(snowid_next());
BEGIN
    RETURN made < to_timestamp(last_value / 1000.0) FROM snowid_internal.mark;
END
$$;
SET client_min_messages = warning;
SELECT pg_temp.is_covered();
BEGIN;
DROP EXTENSION snowid CASCADE;
CREATE EXTENSION snowid;
SELECT pg_temp.is_covered();
ROLLBACK;
SELECT pg_temp.is_covered();
DROP EXTENSION snowid CASCADE;
CREATE EXTENSION snowid;
SELECT pg_temp.is_covered();

-- So it does after a restore lowers the mark, or the sequence is rewritten.
SELECT setval('snowid_internal.mark', 5);
SELECT pg_temp.is_covered();
ALTER SEQUENCE snowid_internal.mark RESTART;
SELECT pg_temp.is_covered();

BEGIN;
ALTER SEQUENCE snowid_internal.mark RENAME TO moved;
SELECT snowid_next();
ROLLBACK;

-- Default privileges do not open the state or the registry.
BEGIN;
DROP EXTENSION snowid;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_snowid_user;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO regress_snowid_user;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO regress_snowid_user;
CREATE EXTENSION snowid;
SET ROLE regress_snowid_user;
SELECT split_part(error_of(statement), ' | ', 2) AS error FROM unnest(ARRAY[
    $$SELECT setval('snowid_internal.mark', 1)$$, $$SELECT nextval('snowid_internal.mark')$$,
    $$TRUNCATE snowid_internal.backfill$$, $$DELETE FROM snowid_internal.leases$$,
    $$CREATE TABLE snowid_internal.mine ()$$, $$SELECT snowid_registry.claim('me')$$,
    $$SELECT last_value FROM snowid_internal.mark$$]) statement;
ROLLBACK;

-- It works in a schema of any name, and ignores look-alikes on the search_path.
BEGIN;
DROP EXTENSION snowid;
CREATE SCHEMA "it's ""odd"" $$";
CREATE EXTENSION snowid SCHEMA "it's ""odd"" $$";
CREATE SCHEMA shadow;
CREATE FUNCTION shadow.never(bigint, bigint) RETURNS boolean LANGUAGE sql AS 'SELECT false';
CREATE OPERATOR shadow.>= (FUNCTION = shadow.never, LEFTARG = bigint, RIGHTARG = bigint);
CREATE SEQUENCE shadow.mark START 9000000000000;
SET search_path = shadow, pg_catalog, "it's ""odd"" $$";
SELECT 2::bigint >= 1::bigint AS shadowed, snowid_between(snowid_next(), '2020-01-01', 'infinity') AND
       snowid_between(snowid_at('2020-01-01'), '2020-01-01', '2020-01-02') AS works, ahead < '1 day' AS own_mark
FROM snowid_status;
ROLLBACK;
