-- base/function_tables.sql says why.
ALTER VIEW snowid_layouts SET SCHEMA snowid_internal;
