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
