\pset format unaligned
\set key '''00010203-0405-0607-0809-0a0b0c0d0e0f''::uuid'
\set token '''ord_7jcuBoNLpa7WlXeoUFQLUB'''

SELECT snowid_to_public(1, :key), snowid_to_public(1, :key, 'ord'), snowid_from_public(:token, :key, 'ord');
SELECT snowid_to_public(1, :key, repeat('z', 32)), snowid_to_public(1, :key, '_'), snowid_to_public(1, :key, 'a_0');

-- Lossless at every magnitude, with more keys and prefixes in turn than a backend keeps.
CREATE TEMP TABLE tokens AS
SELECT *, snowid_to_public(id, key, prefix) AS token
FROM (SELECT (hashint8extended(n, 0) & 9223372036854775807) >> (n % 63), md5((n % 7)::text)::uuid, left(md5('p'), n % 33)
      FROM generate_series(1, 20000) n) s (id, key, prefix);
SELECT count(*) FILTER (WHERE snowid_from_public(token, key, prefix) = id) AS lossless,
       count(*) FILTER (WHERE token ~ '^([0-9a-f]+_)?[0-7][0-9A-Za-z]{21}$') AS well_formed,
       count(snowid_from_public(token, :key, prefix)) AS with_another_key,
       count(snowid_from_public('x_' || right(token, 22), key, 'x')) AS with_another_prefix
FROM tokens;

-- What the backend kept makes no difference, and a refused prefix leaves it whole.
SELECT count(*) FILTER (WHERE snowid_to_public(id, key, prefix) = token) AS same_in_runs
FROM (SELECT * FROM tokens ORDER BY prefix, key OFFSET 0) s;
SELECT count(error_of($$SELECT snowid_to_public(1, gen_random_uuid(), 'No')$$)) FROM generate_series(1, 20);
SELECT snowid_to_public(1, :key, 'ord') = :token AS same_after_errors;

-- Every byte of the key counts.
SELECT count(DISTINCT snowid_to_public(1, overlay(repeat('0', 32) PLACING '1' FROM n)::uuid)) FROM generate_series(1, 32) n;

-- No change of one character passes.
SELECT count(*) AS tried, count(snowid_from_public(changed, :key, 'ord')) AS passed
FROM generate_series(1, 26) place, generate_series(1, 127) code, overlay(:token PLACING chr(code) FROM place) changed
WHERE changed <> :token;

-- Long values are stored compressed, or out of line.
CREATE TEMP TABLE typed (what text, token text);
INSERT INTO typed VALUES
    ('white space around', E' \t\r\n\f\013' || :token || E' \n'),
    ('much white space around', repeat(' ', 1000000) || :token || repeat(' ', 1000000)),
    ('text after much white space', :token || repeat(' ', 1000000) || 'x'),
    ('long', repeat(:token, 100000)),
    ('empty', ''), ('blank', ' '), ('prefix alone', 'ord_'), ('no prefix', right(:token, 22)),
    ('short', left(:token, -1)), ('a zero more', 'ord_0' || right(:token, 22)),
    ('space within', 'ord_ ' || right(:token, 22)), ('lower case', lower(:token)), ('the ID', '1'),
    ('plus 2^128', 'ord_FWgwP4jRJFtGvKnbNMg36J'), ('greatest', 'ord_' || repeat('z', 22)),
    ('of the ID -1', 'ord_3u5xmCqAOUdnpeC61WvGNU');
SELECT what, snowid_from_public(token, :key, 'ord') AS stored, snowid_from_public(token || '', :key, 'ord') AS computed
FROM typed;

SELECT snowid_to_public(1, :key, 'Ord');
SELECT error_of(format(statement, :key)) FROM unnest(ARRAY[
    $$SELECT snowid_to_public(-1, %L)$$, $$SELECT snowid_to_public(1, %L, 'ord-')$$,
    $$SELECT snowid_to_public(1, %L, ' ord')$$, $$SELECT snowid_to_public(1, %L, repeat('z', 33))$$,
    $$SELECT snowid_from_public('', %L, repeat('z', 1000000))$$, $$SELECT snowid_to_public(1, %L, %1$L)$$]) statement;

DROP TABLE tokens, typed;
