-- Moving existing keys to snowid: the public functions, and running a plan.
--
--   keys.sql        which columns are keys, and whether their values allow a layout
--   plan.sql        the order of the statements
--   defaults.sql    defaults, identities and sequences
--   columns.sql     the columns that hold the keys, and widening them
--   dependents.sql  what must be dropped first, and made again
--   properties.sql  its owners, grants, comments and options
--   rebuilt.sql     what ALTER TABLE rebuilds itself, and forgets
--   suspects.sql    what may break although the catalogs show no dependency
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

-- Leaves other roles' tables for the plan to refuse.
CREATE OR REPLACE FUNCTION snowid_internal.lock_for_conversion(keys snowid_internal.table_column[])
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    locked regclass[] := '{}';
    rel regclass;
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot convert a column at this isolation level',
            DETAIL = 'The transaction''s snapshot could hide newer keys and foreign keys.',
            HINT = 'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;

    -- A foreign key may commit while we wait for a lock, so look again until nothing is new.
    LOOP
        FOR rel IN
            SELECT relid
            FROM unnest(keys || snowid_internal.narrow_among(snowid_internal.key_holders(keys)))
            WHERE (SELECT relkind <> 'f' AND pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = relid)
            EXCEPT SELECT unnest(locked)
            ORDER BY 1
        LOOP
            EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', rel);
            locked := locked || rel;
        END LOOP;
        EXIT WHEN NOT FOUND;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.lock_for_conversion IS
    'locks the tables of keys, and those with columns to widen';

CREATE OR REPLACE FUNCTION snowid_internal.convert_keys(
    keys snowid_internal.table_column[], layout snowid_layout, whole_schema regnamespace, user_path text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    step record;
    altered text := 'an object';
BEGIN
    PERFORM snowid_internal.lock_for_conversion(keys);

    -- The plan is complete before its first row is returned, and blockers come first.
    FOR step IN
        WITH plan AS (
            SELECT * FROM snowid_internal.conversion_plan(keys, layout, whole_schema, user_path,
                                                          will_run => true) WITH ORDINALITY
        ), blockers AS (
            SELECT count(*) AS blockers,
                   string_agg(format('%s: %s', object, detail), E'\n' ORDER BY ordinality) AS problems,
                   string_agg(DISTINCT hint, E'\n') AS hints
            FROM plan WHERE kind = 'blocker'
        )
        SELECT * FROM plan, blockers ORDER BY ordinality
    LOOP
        IF step.kind = 'blocker' THEN
            RAISE USING
                ERRCODE = step.code,
                MESSAGE = step.message || CASE WHEN step.blockers = 1 THEN ''
                                               ELSE format(' (first of %s blockers)', step.blockers) END,
                DETAIL = step.problems,
                HINT = step.hints;
        ELSIF step.kind = 'suspect' THEN
            RAISE WARNING 'check %: %', step.object, step.detail;
        ELSIF step.message IS NOT NULL THEN
            RAISE NOTICE '%', step.message;
        END IF;
        IF step.kind = 'statement' THEN
            altered := step.object;
            PERFORM snowid_internal.execute_under(user_path, step.detail);
        END IF;
    END LOOP;
EXCEPTION WHEN undefined_function OR ambiguous_function OR datatype_mismatch THEN
    RAISE dependent_objects_still_exist USING
        MESSAGE = format('%s uses a column to widen, and cannot be made again', altered),
        DETAIL = format('With bigint columns, %s.', SQLERRM),
        HINT = 'Add a bigint version of the function, or drop what calls it, convert, and create that again.';
END
$$;
COMMENT ON FUNCTION snowid_internal.convert_keys IS 'plans the conversion of keys, and runs the plan';

CREATE OR REPLACE FUNCTION snowid_internal.convert_column(
    rel regclass, col name, layout snowid_layout, user_path text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF num_nulls(rel, col, layout) > 0 THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the table, column and layout must not be null',
            HINT = 'Leave the layout out to get the default one.';
    END IF;
    PERFORM snowid_internal.convert_keys(ARRAY[snowid_internal.named_key(rel, col)], layout, NULL, user_path);
END
$$;
COMMENT ON FUNCTION snowid_internal.convert_column IS 'the work of snowid_convert';

CREATE OR REPLACE FUNCTION snowid_internal.convert_schema(
    schema_name regnamespace, layout snowid_layout, tables regclass[], user_path text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    keys snowid_internal.table_column[] := snowid_internal.schema_keys(schema_name, layout, tables);
BEGIN
    IF cardinality(keys) = 0 THEN
        RAISE NOTICE 'found no key to convert in schema %', schema_name;
    END IF;
    PERFORM snowid_internal.convert_keys(keys, layout, CASE WHEN tables IS NULL THEN schema_name END, user_path);
END
$$;
COMMENT ON FUNCTION snowid_internal.convert_schema IS 'the work of snowid_convert_schema';

CREATE OR REPLACE FUNCTION snowid_internal.show_plan(
    schema_name regnamespace, layout snowid_layout, tables regclass[], user_path text)
    RETURNS TABLE (kind text, object text, detail text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    SELECT kind, object, concat_ws(' ', detail, hint)
    FROM snowid_internal.conversion_plan(snowid_internal.schema_keys(schema_name, layout, tables), layout,
                                         CASE WHEN tables IS NULL THEN schema_name END, user_path,
                                         will_run => false)
    WHERE kind <> 'notice';
$$;
COMMENT ON FUNCTION snowid_internal.show_plan IS 'the rows of snowid_convert_plan';

CREATE OR REPLACE FUNCTION snowid_convert(
    table_name regclass, column_name name, layout snowid_layout DEFAULT 'default')
    RETURNS void LANGUAGE sql
    RETURN snowid_internal.convert_column(table_name, column_name, layout,
                                          pg_catalog.current_setting('search_path'));
COMMENT ON FUNCTION snowid_convert(regclass, name, snowid_layout) IS
    'makes an integer key take new values from snowid_next, widening it and all that refers to it';

CREATE OR REPLACE FUNCTION snowid_convert_schema(
    schema_name regnamespace, layout snowid_layout DEFAULT 'default', tables regclass[] DEFAULT NULL)
    RETURNS void LANGUAGE sql
    RETURN snowid_internal.convert_schema(schema_name, layout, tables,
                                          pg_catalog.current_setting('search_path'));
COMMENT ON FUNCTION snowid_convert_schema(regnamespace, snowid_layout, regclass[]) IS
    'converts the keys of a schema, or of some of its tables, at once';

CREATE OR REPLACE FUNCTION snowid_convert_plan(
    schema_name regnamespace, layout snowid_layout DEFAULT 'default', tables regclass[] DEFAULT NULL)
    RETURNS TABLE (kind text, object text, detail text) LANGUAGE sql
BEGIN ATOMIC
    SELECT * FROM snowid_internal.show_plan(schema_name, layout, tables,
                                            pg_catalog.current_setting('search_path'));
END;
COMMENT ON FUNCTION snowid_convert_plan(regnamespace, snowid_layout, regclass[]) IS
    'the blockers, statements and suspects of snowid_convert_schema; changes nothing';
