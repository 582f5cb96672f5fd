-- The layouts that have names.

CREATE OR REPLACE FUNCTION snowid_internal.presets()
    RETURNS TABLE (name text, definition text, workers bigint, ids_per_second bigint,
                   ends_at timestamptz)
    AS 'MODULE_PATHNAME', 'snowid_presets' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 15;
COMMENT ON FUNCTION snowid_internal.presets IS 'the rows of snowid_layouts';

CREATE OR REPLACE VIEW snowid_internal.snowid_layouts AS SELECT * FROM snowid_internal.presets();
COMMENT ON VIEW snowid_internal.snowid_layouts IS 'the preset layouts';
CALL snowid_internal.initial_privileges('snowid_internal.snowid_layouts'::regclass,
                                        for_public => 'SELECT');
CALL snowid_internal.publish('snowid_internal.snowid_layouts', 'presets');
