-- base/function_tables.since_1.1.sql says why this is a foreign table.
CREATE FOREIGN TABLE snowid_layouts (
    name text, definition text, workers bigint, ids_per_second bigint, ends_at timestamptz)
    SERVER snowid_internal OPTIONS (function 'presets');
COMMENT ON FOREIGN TABLE snowid_layouts IS 'the preset layouts';
CALL snowid_internal.initial_privileges('snowid_layouts'::regclass, for_public => 'SELECT');
