-- Moving existing keys to snowid: the public functions, and running a plan.
--
--   keys.sql        which columns are keys, and whether their values allow a layout
--   names.sql       which columns may refer to them, to judge by their names
--   choices.sql     which of these the caller wants changed
--   plan.sql        the order of the statements
--   defaults.sql    defaults, identities and sequences
--   columns.sql     the columns that hold the keys, and widening them
--   dependents.sql  what must be dropped first, and made again
--   properties.sql  its owners, grants, comments and options
--   rebuilt.sql     what ALTER TABLE rebuilds itself, and forgets
--   suspects.sql    what may break although the catalogs show no dependency
--   revert.sql      the way back
--
-- The public functions pin no search_path, so that they can pass on the caller's.

-- Users' code that a statement runs, such as a CHECK's helper, expects their own search_path.
-- The other settings keep a definition from meaning something new, or being checked too early.
CREATE OR REPLACE FUNCTION snowid_internal.execute_under(user_path text, statement text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
    SET default_tablespace = '' SET check_function_bodies = off
    SET transform_null_equals = off SET array_nulls = on SET extra_float_digits = 3
AS $$
BEGIN
    PERFORM set_config('search_path', user_path, true);
    EXECUTE statement;
END
$$;
COMMENT ON FUNCTION snowid_internal.execute_under IS 'runs a statement under a search_path';

CREATE OR REPLACE FUNCTION snowid_internal.refuse_if_blocked(steps snowid_internal.step[]) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    first record;
BEGIN
    SELECT code, message, count(*) OVER () AS blockers, string_agg(object || ': ' || detail, E'\n') OVER () AS details
    INTO first FROM unnest(steps) WHERE kind = 'blocker' LIMIT 1;
    IF FOUND THEN
        RAISE USING
            ERRCODE = first.code,
            MESSAGE = first.message || CASE first.blockers WHEN 1 THEN '' ELSE format(' (first of %s blockers)', first.blockers) END,
            DETAIL = first.details,
            HINT = (SELECT string_agg(DISTINCT hint, E'\n') FROM unnest(steps) WHERE kind = 'blocker');
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.refuse_if_blocked IS 'raises one error that lists every blocker';

-- Leaves other roles' tables for the plan to refuse.
CREATE OR REPLACE FUNCTION snowid_internal.lock_tables_of(columns snowid_internal.table_column[])
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    rel regclass;
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot change keys at this isolation level',
            DETAIL = 'The transaction''s snapshot could hide newer keys and foreign keys.',
            HINT = 'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
    FOR rel IN
        SELECT DISTINCT relid FROM unnest(columns)
        WHERE (SELECT relkind <> 'f' AND pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = relid)
        ORDER BY 1
    LOOP
        EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', rel);
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.lock_tables_of IS 'locks the tables of columns that are about to change';

CREATE OR REPLACE FUNCTION snowid_internal.run_conversion(chosen snowid_internal.conversion)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    -- A call that is sure to be refused holds nobody up.
    will_run boolean := NOT EXISTS (SELECT FROM unnest(chosen.findings) WHERE kind = 'blocker');
    locked snowid_internal.table_column[];
    changing snowid_internal.table_column[];
    steps snowid_internal.step[];
    step record;
    altered text := 'an object';
BEGIN
    -- A foreign key may commit while we wait for a lock, so look again until nothing is new.
    WHILE will_run LOOP
        changing := chosen.keys || snowid_internal.narrow_among(snowid_internal.key_holders(chosen.keys || chosen.also_widened));
        EXIT WHEN changing = locked;
        PERFORM snowid_internal.lock_tables_of(changing);
        locked := changing;
    END LOOP;

    steps := ARRAY(SELECT s FROM snowid_internal.conversion_plan(chosen, will_run) s);
    PERFORM snowid_internal.refuse_if_blocked(steps);
    FOREACH step IN ARRAY steps LOOP
        IF step.message IS NOT NULL THEN
            RAISE NOTICE '%', step.message;
        ELSIF step.kind = 'suspect' THEN
            RAISE WARNING 'check %: %', step.object, step.detail;
        END IF;
        IF step.kind = 'statement' THEN
            altered := step.object;
            PERFORM snowid_internal.execute_under(chosen.user_path, step.detail);
        END IF;
    END LOOP;
EXCEPTION WHEN undefined_function OR ambiguous_function OR datatype_mismatch THEN
    RAISE dependent_objects_still_exist USING
        MESSAGE = format('%s uses a column to widen, and cannot be made again', altered),
        DETAIL = format('With bigint columns, %s.', SQLERRM),
        HINT = 'Add a bigint version of the function, or drop what calls it, convert, and create that again.';
END
$$;
COMMENT ON FUNCTION snowid_internal.run_conversion IS 'plans a conversion, and runs the plan';

CREATE OR REPLACE FUNCTION snowid_convert(
    table_name regclass, column_name name, layout snowid_layout DEFAULT 'default',
    widen text[] DEFAULT NULL, leave text[] DEFAULT NULL)
    RETURNS void LANGUAGE sql
    RETURN snowid_internal.run_conversion(snowid_internal.choose_in_table(
        table_name, column_name, layout, widen, leave, pg_catalog.current_setting('search_path')));
COMMENT ON FUNCTION snowid_convert(regclass, name, snowid_layout, text[], text[]) IS
    'makes an integer key take new values from snowid_next, widening it and all that refers to it';

CREATE OR REPLACE FUNCTION snowid_convert_schema(
    schema_name regnamespace, layout snowid_layout DEFAULT 'default', tables regclass[] DEFAULT NULL,
    widen text[] DEFAULT NULL, leave text[] DEFAULT NULL)
    RETURNS void LANGUAGE sql
    RETURN snowid_internal.run_conversion(snowid_internal.choose_in_schema(
        schema_name, layout, tables, widen, leave, pg_catalog.current_setting('search_path')));
COMMENT ON FUNCTION snowid_convert_schema(regnamespace, snowid_layout, regclass[], text[], text[]) IS
    'converts the keys of a schema, or of some of its tables, at once';

CREATE OR REPLACE FUNCTION snowid_convert_plan(
    schema_name regnamespace, layout snowid_layout DEFAULT 'default', tables regclass[] DEFAULT NULL,
    widen text[] DEFAULT NULL, leave text[] DEFAULT NULL)
    RETURNS TABLE (kind text, object text, detail text) LANGUAGE sql
BEGIN ATOMIC
    SELECT kind, object, pg_catalog.concat_ws(' ', detail, hint)
    FROM snowid_internal.conversion_plan(snowid_internal.choose_in_schema(
        schema_name, layout, tables, widen, leave, pg_catalog.current_setting('search_path')), will_run => false)
    WHERE kind OPERATOR(pg_catalog.<>) 'notice';
END;
COMMENT ON FUNCTION snowid_convert_plan(regnamespace, snowid_layout, regclass[], text[], text[]) IS
    'the blockers, statements and suspects of snowid_convert_schema; changes nothing';
