\pset format unaligned

-- A tool that drops each table and view of the schema meets none of snowid's.
BEGIN;
SET client_min_messages = warning;
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('DROP VIEW IF EXISTS %I CASCADE', viewname) FROM pg_views WHERE schemaname = 'public'
        UNION ALL
        SELECT format('DROP TABLE IF EXISTS %I CASCADE', tablename) FROM pg_tables WHERE schemaname = 'public'
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
SELECT worker_id IS NOT NULL AS works FROM public.snowid_status;
ROLLBACK;

-- They answer as the views do: whole rows, filters, rescans and lateral references.
SELECT (SELECT array_agg(l::text) FROM snowid_layouts l) = (SELECT array_agg(l::text) FROM snowid_internal.snowid_layouts l) AS same_rows;
SELECT wanted, (SELECT workers FROM snowid_layouts WHERE name = wanted) FROM unnest('{js53,none,default}'::text[]) wanted;
SELECT n, l.* FROM generate_series(1, 2) n LEFT JOIN LATERAL (SELECT name, n AS again FROM snowid_layouts) l ON name = 'js53' ORDER BY n;
SELECT count(*), count(tableoid) FROM (SELECT tableoid FROM snowid_status FOR UPDATE) s;
EXPLAIN (COSTS OFF) SELECT * FROM snowid_status;

DELETE FROM snowid_status;

-- Privileges work as on a view.
BEGIN;
REVOKE ALL ON SCHEMA snowid_internal FROM PUBLIC;
REVOKE ALL ON snowid_layouts FROM PUBLIC;
SET ROLE regress_snowid_user;
SELECT count(*) FROM snowid_status;
SELECT count(*) FROM snowid_layouts;
ROLLBACK;

-- A table that no longer matches its function is refused.
BEGIN;
ALTER FOREIGN TABLE snowid_layouts ALTER workers TYPE text;
SELECT workers FROM snowid_layouts;
ROLLBACK;
BEGIN;
ALTER FUNCTION snowid_internal.status RENAME TO moved;
SELECT worker_id FROM snowid_status;
ROLLBACK;
