-- Drivers send a layout as text or varchar.  The casts are immutable, so a constant is still one
-- when COPY, an index or the planner looks at it.

CREATE OR REPLACE FUNCTION snowid_internal.layout_from_text(text) RETURNS snowid_layout
    AS 'MODULE_PATHNAME', 'snowid_layout_from_text' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_from_text IS 'the cast from text and varchar';

CREATE CAST (text AS snowid_layout) WITH FUNCTION snowid_internal.layout_from_text(text) AS IMPLICIT;
CREATE CAST (varchar AS snowid_layout) WITH FUNCTION snowid_internal.layout_from_text(text) AS IMPLICIT;
COMMENT ON CAST (text AS snowid_layout) IS 'a layout from its name or definition';
COMMENT ON CAST (varchar AS snowid_layout) IS 'a layout from its name or definition';
