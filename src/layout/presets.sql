-- The layouts that have names.

CREATE OR REPLACE FUNCTION snowid_internal.reader_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowid_reader_support' LANGUAGE c STRICT;
COMMENT ON FUNCTION snowid_internal.reader_support IS 'planner support for functions that take an ID or a layout';

-- STABLE, so that the planner leaves a call that has this default to its support function, which
-- checks for a forgotten layout and then makes it a constant; see checks/statement.c.  As a default,
-- a call is also cheaper than a constant, whose bytes each query would parse from text twice.
CREATE OR REPLACE FUNCTION snowid_internal.omitted_layout() RETURNS snowid_layout
    AS 'MODULE_PATHNAME', 'snowid_omitted_layout' LANGUAGE c STABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.omitted_layout IS 'the layout "default", when a call names none';

CREATE OR REPLACE FUNCTION snowid_internal.presets()
    RETURNS TABLE (name text, definition text, workers bigint, ids_per_second bigint,
                   ends_at timestamptz)
    AS 'MODULE_PATHNAME', 'snowid_presets' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 15;
COMMENT ON FUNCTION snowid_internal.presets IS 'the rows of snowid_layouts';

CREATE OR REPLACE VIEW snowid_internal.snowid_layouts AS SELECT * FROM snowid_internal.presets();
COMMENT ON VIEW snowid_internal.snowid_layouts IS 'the preset layouts';
CALL snowid_internal.initial_privileges('snowid_internal.snowid_layouts'::regclass,
                                        for_public => 'SELECT');
