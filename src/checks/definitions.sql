-- Refusing DDL that would store wrong times; see definitions.c.

CREATE FUNCTION snowid_internal.changed_columns(command pg_ddl_command) RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowid_changed_columns' LANGUAGE c STRICT;
COMMENT ON FUNCTION snowid_internal.changed_columns IS 'the columns that a command defines anew';

CREATE FUNCTION snowid_internal.check_generated(rel regclass, generated smallint, changed smallint) RETURNS void
    AS 'MODULE_PATHNAME', 'snowid_check_generated' LANGUAGE c STRICT;
COMMENT ON FUNCTION snowid_internal.check_generated IS 'refuses a generated column that a change has made wrong';

CREATE FUNCTION snowid_internal.check_definitions() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    affected record;
BEGIN
    -- A dump turns this off, and must be restored as it is.
    IF NOT current_setting('check_function_bodies')::boolean THEN
        RETURN;
    END IF;

    -- OFFSET 0 keeps each look-up to one index scan, whatever the catalogs' statistics.
    FOR affected IN
        WITH RECURSIVE changed (rel, num) AS (
            SELECT DISTINCT named.* FROM pg_event_trigger_ddl_commands() c, LATERAL (
                SELECT attrelid, attnum FROM pg_attribute
                WHERE c.object_type IN ('table', 'table column') AND attrelid = c.objid AND attnum > 0
                  AND attname = ANY (snowid_internal.changed_columns(command))
                UNION ALL
                -- A domain's default is that of its columns.
                SELECT objid, objsubid::smallint FROM pg_depend
                WHERE refclassid = 'pg_type'::regclass AND refclassid = c.classid AND refobjid = c.objid AND objsubid > 0
                OFFSET 0) named
            UNION
            -- A key's layout is also that of the columns that refer to it.
            SELECT referring.* FROM changed, LATERAL (
                SELECT conrelid, conkey[array_position(confkey, num)]
                FROM pg_depend JOIN pg_constraint k ON classid = k.tableoid AND objid = k.oid
                WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, rel, num) AND confrelid = rel
                OFFSET 0) referring
        )
        SELECT * FROM changed, LATERAL (SELECT attnum FROM pg_attribute WHERE attrelid = rel AND attgenerated <> '' OFFSET 0) g
    LOOP
        PERFORM snowid_internal.check_generated(affected.rel, affected.attnum, affected.num);
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.check_definitions IS 'checks the generated columns that a statement has affected';

CREATE EVENT TRIGGER snowid_definitions ON ddl_command_end
    WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'ALTER DOMAIN', 'CREATE SCHEMA')
    EXECUTE FUNCTION snowid_internal.check_definitions();
COMMENT ON EVENT TRIGGER snowid_definitions IS 'refuses a generated column that would store wrong times';
