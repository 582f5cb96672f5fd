-- Comparing layouts.  Every spelling of a layout is equal to the others.

CREATE OR REPLACE FUNCTION snowid_internal.layout_lt(snowid_layout, snowid_layout) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowid_layout_lt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_lt IS 'the operator <';
CREATE OPERATOR < (
    LEFTARG = snowid_layout, RIGHTARG = snowid_layout, FUNCTION = snowid_internal.layout_lt,
    COMMUTATOR = >, NEGATOR = >=, RESTRICT = pg_catalog.scalarltsel, JOIN = pg_catalog.scalarltjoinsel);
COMMENT ON OPERATOR < (snowid_layout, snowid_layout) IS 'less than';

CREATE OR REPLACE FUNCTION snowid_internal.layout_le(snowid_layout, snowid_layout) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowid_layout_le' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_le IS 'the operator <=';
CREATE OPERATOR <= (
    LEFTARG = snowid_layout, RIGHTARG = snowid_layout, FUNCTION = snowid_internal.layout_le,
    COMMUTATOR = >=, NEGATOR = >, RESTRICT = pg_catalog.scalarlesel, JOIN = pg_catalog.scalarlejoinsel);
COMMENT ON OPERATOR <= (snowid_layout, snowid_layout) IS 'less than or equal';

CREATE OR REPLACE FUNCTION snowid_internal.layout_eq(snowid_layout, snowid_layout) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowid_layout_eq' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_eq IS 'the operator =';
CREATE OPERATOR = (
    LEFTARG = snowid_layout, RIGHTARG = snowid_layout, FUNCTION = snowid_internal.layout_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = pg_catalog.eqsel, JOIN = pg_catalog.eqjoinsel, HASHES, MERGES);
COMMENT ON OPERATOR = (snowid_layout, snowid_layout) IS 'equal';

CREATE OR REPLACE FUNCTION snowid_internal.layout_ge(snowid_layout, snowid_layout) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowid_layout_ge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_ge IS 'the operator >=';
CREATE OPERATOR >= (
    LEFTARG = snowid_layout, RIGHTARG = snowid_layout, FUNCTION = snowid_internal.layout_ge,
    COMMUTATOR = <=, NEGATOR = <, RESTRICT = pg_catalog.scalargesel, JOIN = pg_catalog.scalargejoinsel);
COMMENT ON OPERATOR >= (snowid_layout, snowid_layout) IS 'greater than or equal';

CREATE OR REPLACE FUNCTION snowid_internal.layout_gt(snowid_layout, snowid_layout) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowid_layout_gt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_gt IS 'the operator >';
CREATE OPERATOR > (
    LEFTARG = snowid_layout, RIGHTARG = snowid_layout, FUNCTION = snowid_internal.layout_gt,
    COMMUTATOR = <, NEGATOR = <=, RESTRICT = pg_catalog.scalargtsel, JOIN = pg_catalog.scalargtjoinsel);
COMMENT ON OPERATOR > (snowid_layout, snowid_layout) IS 'greater than';

CREATE OR REPLACE FUNCTION snowid_internal.layout_ne(snowid_layout, snowid_layout) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowid_layout_ne' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_ne IS 'the operator <>';
CREATE OPERATOR <> (
    LEFTARG = snowid_layout, RIGHTARG = snowid_layout, FUNCTION = snowid_internal.layout_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = pg_catalog.neqsel, JOIN = pg_catalog.neqjoinsel);
COMMENT ON OPERATOR <> (snowid_layout, snowid_layout) IS 'not equal';

CREATE OR REPLACE FUNCTION snowid_internal.layout_cmp(snowid_layout, snowid_layout) RETURNS integer
    AS 'MODULE_PATHNAME', 'snowid_layout_cmp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_cmp IS 'B-tree support';
CREATE OPERATOR CLASS snowid_layout_ops DEFAULT FOR TYPE snowid_layout USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 snowid_internal.layout_cmp(snowid_layout, snowid_layout);
COMMENT ON OPERATOR CLASS snowid_layout_ops USING btree IS 'layouts by epoch, tick and fields';
COMMENT ON OPERATOR FAMILY snowid_layout_ops USING btree IS 'layouts by epoch, tick and fields';

CREATE OR REPLACE FUNCTION snowid_internal.layout_hash(snowid_layout) RETURNS integer
    AS 'MODULE_PATHNAME', 'snowid_layout_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_hash IS 'hash support';
CREATE OPERATOR CLASS snowid_layout_ops DEFAULT FOR TYPE snowid_layout USING hash AS
    OPERATOR 1 =, FUNCTION 1 snowid_internal.layout_hash(snowid_layout);
COMMENT ON OPERATOR CLASS snowid_layout_ops USING hash IS 'hashing layouts';
COMMENT ON OPERATOR FAMILY snowid_layout_ops USING hash IS 'hashing layouts';
