-- The parts of a conversion pass sets to each other as arrays of these.
CREATE TYPE snowid_internal.table_column AS (relid regclass, attnum smallint, attname name);
COMMENT ON TYPE snowid_internal.table_column IS 'a column of a table';
CREATE TYPE snowid_internal.dependent AS (classid oid, objid oid, objsubid integer, depth integer);
COMMENT ON TYPE snowid_internal.dependent IS 'an object in a column''s way, and how far it is from the column';
CREATE TYPE snowid_internal.step AS (kind text, object text, detail text, message text, code text, hint text);
COMMENT ON TYPE snowid_internal.step IS 'a blocker, statement or suspect, or a notice, which has only a message';

CREATE TYPE snowid_internal.conversion AS (
    keys snowid_internal.table_column[], also_widened snowid_internal.table_column[], layout snowid_layout,
    keys_are_named boolean, user_path text, findings snowid_internal.step[]);
COMMENT ON TYPE snowid_internal.conversion IS 'what a caller has chosen to convert';
