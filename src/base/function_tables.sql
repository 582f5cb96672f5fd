-- Showing a function's rows as a read-only foreign table: snowid_layouts and snowid_status.
--
-- Tools such as drizzle-kit and TypeORM drop every table and view in the application's
-- schema that they did not make, and fail on an extension's.  They leave foreign tables
-- alone.  Another schema would not do, since dumps and queries say public.snowid_status.
--
-- Each has a view of the same name in snowid_internal.  After an upgrade that is 1.0's
-- own view, so what users built on it goes on working, and restores anywhere.

CREATE FUNCTION snowid_internal.function_tables() RETURNS fdw_handler
    AS 'MODULE_PATHNAME', 'snowid_function_tables' LANGUAGE c;
COMMENT ON FUNCTION snowid_internal.function_tables IS 'the handler of snowid_function_tables';

CREATE FOREIGN DATA WRAPPER snowid_function_tables HANDLER snowid_internal.function_tables;
COMMENT ON FOREIGN DATA WRAPPER snowid_function_tables IS 'shows a function''s rows as a table';

CREATE SERVER snowid_internal FOREIGN DATA WRAPPER snowid_function_tables;
COMMENT ON SERVER snowid_internal IS 'the functions behind snowid_layouts and snowid_status';

-- Makes a view's foreign table, in the extension's schema.  script_end.sql drops this.
CREATE PROCEDURE snowid_internal.publish(view regclass, function_name text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    name text;
    owner regrole;
    published regclass;
BEGIN
    SELECT format('%s.%I', extnamespace::regnamespace, relname), relowner INTO name, owner
    FROM pg_extension, pg_class WHERE extname = 'snowid' AND pg_class.oid = view;

    EXECUTE format('CREATE FOREIGN TABLE %s (%s) SERVER snowid_internal OPTIONS (function %L)',
        name,
        (SELECT string_agg(format('%I %s', attname, atttypid::regtype), ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = view),
        function_name);
    published := name;
    EXECUTE format('COMMENT ON FOREIGN TABLE %s IS %L', name, obj_description(view, 'pg_class'));
    EXECUTE format('ALTER FOREIGN TABLE %s OWNER TO %s', name, owner);
    CALL snowid_internal.initial_privileges(published, for_public => 'SELECT');

    IF ('pg_class'::regclass, view::oid) NOT IN (TABLE snowid_internal.older_objects) THEN
        RETURN;
    END IF;

    -- A DBA's grants and revokes stay with the name, so the two trade privileges.  GRANT
    -- cannot do it: pg_dump would take the grants for the extension's, and leave them out.
    UPDATE pg_class this SET relacl = other.relacl FROM pg_class other
    WHERE (this.oid, other.oid) IN ((view, published), (published, view));
    UPDATE pg_attribute this SET attacl = other.attacl FROM pg_attribute other
    WHERE (this.attrelid, other.attrelid) IN ((view, published), (published, view))
      AND this.attnum = other.attnum;
    UPDATE pg_shdepend SET objid = published
    WHERE (classid, objid, deptype) = ('pg_class'::regclass, view, 'a')
      AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
END
$$;
