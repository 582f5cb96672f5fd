-- The tests need a worker ID.  If the server has none, set one until teardown.
CREATE EXTENSION snowid;
LOAD 'snowid';
CREATE TABLE setup AS SELECT worker_id IS NULL AS sets_worker_id FROM snowid_status;
CREATE ROLE regress_snowid_user;

SELECT sets_worker_id FROM setup \gset
\if :sets_worker_id
ALTER SYSTEM SET snowid.worker_id = 1;
SELECT pg_reload_conf() \gset
\endif

-- What a statement's error tells a program and a person, on one line.
CREATE FUNCTION error_of(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE statement;
    RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(' | ', SQLSTATE, SQLERRM, nullif(detail, ''),
                     CASE hint WHEN '' THEN 'NO HINT' END);
END
$$;
