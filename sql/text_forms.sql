SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

SELECT id, snowid_to_base32(id), snowid_to_base62(id), snowid_to_uuid(id)
FROM unnest('{0,31,32,61,62,1888944671579078978,9223372036854775807}'::bigint[]) id;

-- Lossless, fixed-width and in order, at every magnitude.
CREATE TEMP TABLE forms AS
SELECT id, snowid_to_base32(id) COLLATE "C" AS b32, snowid_to_base62(id) COLLATE "C" AS b62, snowid_to_uuid(id) AS uuid
FROM (SELECT DISTINCT (hashint8extended(n, 0) & 9223372036854775807) >> (n % 63) FROM generate_series(1, 20000) n) s (id);
SELECT bool_and(snowid_from_base32(b32) = id AND snowid_from_base62(b62) = id AND snowid_from_uuid(uuid) = id) AS lossless,
       bool_and(length(b32) = 13 AND length(b62) = 11) AS fixed_width,
       array_agg(id ORDER BY b32) = array_agg(id ORDER BY id) AND array_agg(id ORDER BY b62) = array_agg(id ORDER BY id)
           AND array_agg(id ORDER BY uuid) = array_agg(id ORDER BY id) AS in_order,
       bool_and(uuid::text ~ '^.{14}7.{4}[89ab]') AS version_7,
       bool_and(('x' || left(replace(uuid::text, '-', ''), 12))::bit(48)::bigint
                = extract(epoch FROM snowid_time(id)) * 1000) AS real_time
FROM forms;

-- As people type them.
SELECT typed, snowid_from_base32(typed) FROM unnest(ARRAY[
    '000000000110Z', '110z', 'IlOZ', 'iLoz', '0000-0000-0110-Z', ' 11 0Z ']) typed;
SELECT snowid_from_base62('z'), snowid_from_base62('Z'), snowid_from_base62(E' 10\n');

SELECT snowid_from_base32('12U4');
SELECT error_of(statement) FROM unnest(ARRAY[
    $$SELECT snowid_from_base32('')$$, $$SELECT snowid_from_base32('--')$$,
    $$SELECT snowid_from_base32('8000000000000')$$, $$SELECT snowid_from_base32('10000000000000')$$,
    $$SELECT snowid_from_base32(repeat('0', 10000000))$$, $$SELECT snowid_from_base62('AzL8n0Y58m8')$$,
    $$SELECT snowid_from_base62('zzzzzzzzzzzz')$$, $$SELECT snowid_from_base62('a-b')$$,
    $$SELECT snowid_from_base62('a b')$$, $$SELECT snowid_to_base32(-1)$$, $$SELECT snowid_to_base62(-1)$$,
    $$SELECT snowid_to_uuid(-1)$$, $$SELECT snowid_to_uuid(9223372036854775807, 'yitter')$$,
    $$SELECT snowid_to_uuid(0, 'time:41 sequence:12 epoch:1969-01-01')$$,
    $$SELECT snowid_from_uuid('017f22e2-79b0-7cc3-98c4-dc0c0c07398f')$$,
    $$SELECT snowid_from_uuid(snowid_to_uuid(1, 'js53'))$$]) statement;

-- A stored, compressed value is refused by its size.
CREATE TEMP TABLE huge AS SELECT repeat('1', 1000000) AS value;
SELECT snowid_from_base62(value) FROM huge;

SELECT snowid_from_uuid(snowid_to_uuid(175928847299117063, 'discord'), 'discord');
