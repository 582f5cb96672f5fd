-- As in convert.once.sql.
CREATE TYPE snowid_internal.table_column AS (relid regclass, attnum smallint, attname name);
COMMENT ON TYPE snowid_internal.table_column IS 'a column of a table';
CREATE TYPE snowid_internal.dependent AS (classid oid, objid oid, objsubid integer, depth integer);
COMMENT ON TYPE snowid_internal.dependent IS 'an object in a column''s way, and how far it is from the column';

DROP FUNCTION
    snowid_internal.check_key_values, snowid_internal.column_tree, snowid_internal.drop_if_orphaned,
    snowid_internal.find_key_column, snowid_internal.lock_own_table, snowid_internal.narrow_columns,
    snowid_internal.obstacles, snowid_internal.prepare_to_widen, snowid_internal.replace_default,
    snowid_internal.widen;
