-- The parts of a conversion pass sets to each other as arrays of these.
CREATE TYPE snowid_internal.table_column AS (relid regclass, attnum smallint, attname name);
COMMENT ON TYPE snowid_internal.table_column IS 'a column of a table';
CREATE TYPE snowid_internal.dependent AS (classid oid, objid oid, objsubid integer, depth integer);
COMMENT ON TYPE snowid_internal.dependent IS 'an object in a column''s way, and how far it is from the column';
