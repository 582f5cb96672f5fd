\echo Use "CREATE EXTENSION snowid" or "ALTER EXTENSION snowid UPDATE" to load this file. \quit

-- make joins this script from the files in src/; src/README.md has their rules.
