-- base/function_tables.since_1.1.sql says why.
ALTER VIEW snowid_layouts SET SCHEMA snowid_internal;
