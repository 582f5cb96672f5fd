-- Reading a column's layout from its default.
\pset format unaligned
BEGIN;
CREATE SCHEMA other;
CREATE FUNCTION other.snowid_next() RETURNS bigint RETURN 1;
CREATE FUNCTION other.chosen(text) RETURNS snowid_layout RETURN 'js53'::snowid_layout;
CREATE DOMAIN "it's a key" AS bigint DEFAULT snowid_next('bulk');
CREATE TABLE defaults (
    plain bigint DEFAULT snowid_next(),
    literal bigint DEFAULT snowid_next(' JS53 '),
    with_cast bigint DEFAULT snowid_next(CAST('js53' AS snowid_layout))::bigint,
    from_text bigint DEFAULT snowid_next('js53'::text::snowid_layout),
    from_varchar bigint DEFAULT snowid_next('js53'::varchar(10)::text::snowid_layout),
    from_short_varchar bigint DEFAULT snowid_next('js53'::varchar(10)),
    quoted_epoch bigint DEFAULT snowid_next('time:41 worker:10 sequence:12 epoch:''2024-01-01 00:00Z'''::text),
    named bigint DEFAULT snowid_next(layout => 'js53'),
    defined bigint DEFAULT snowid_next('time:39 sequence:16 epoch:2024-01-01 tick:10ms'),
    of_domain "it's a key",
    over_domain "it's a key" DEFAULT snowid_next('js53'),
    to_domain "it's a key" DEFAULT snowid_next('js53')::"it's a key",
    no_default bigint,
    counted bigserial,
    computed bigint GENERATED ALWAYS AS (plain + 1) STORED,
    shifted bigint DEFAULT snowid_next() + 1,
    namesake bigint DEFAULT other.snowid_next(),
    joined bigint DEFAULT snowid_next(('js' || '53')::snowid_layout),
    chosen bigint DEFAULT snowid_next(other.chosen('bulk')));
SET search_path = other;
SET quote_all_identifiers = on;
SELECT attname, snowid_internal.column_layout(attrelid, attname)
FROM pg_attribute WHERE attrelid = 'public.defaults'::regclass AND attnum > 0 ORDER BY attnum;
SELECT snowid_internal.column_layout('public.defaults', 'missing');

-- The checks and the partitions use the same finder.
RESET ALL;
SELECT error_of(format('SELECT snowid_time(%s) FROM defaults', col)) ~ '^22023' AS refused
FROM unnest('{from_short_varchar, quoted_epoch}'::text[]) col;
CREATE TABLE parted (LIKE defaults INCLUDING DEFAULTS) PARTITION BY RANGE (quoted_epoch);
SELECT count(*) FROM snowid_maintain_partitions('parted', '1 year', ahead => '0');
ROLLBACK;

BEGIN;
SET client_min_messages = warning;
DROP EXTENSION snowid CASCADE;
CREATE SCHEMA "it's ""odd"" ($$";
CREATE EXTENSION snowid SCHEMA "it's ""odd"" ($$";
CREATE TABLE defaults (id bigint DEFAULT "it's ""odd"" ($$".snowid_next('js53'));
SELECT snowid_internal.column_layout('defaults', 'id');
ROLLBACK;
