-- What the caller wants converted and widened, and what they have yet to decide.

-- A name with a schema is matched only by a pattern with two dots, or "pub%" would match all of public.
-- A pattern that matches nothing is taken for a typing error, which in "leave" would do harm.
CREATE OR REPLACE FUNCTION snowid_internal.matching(patterns text[], home regnamespace)
    RETURNS TABLE (col snowid_internal.table_column, pattern text, is_exact boolean)
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    clutter CONSTANT text := '"|^\s+|\s+$|\s*(\.)\s*';
    match record;
BEGIN
    FOR match IN
        WITH names AS (
            SELECT (c.oid, attnum, attname)::snowid_internal.table_column AS named, relnamespace, has_schema,
                   lower(regexp_replace(name COLLATE "default", clutter, '\1', 'g')) AS name
            FROM pg_class c JOIN pg_attribute ON attrelid = c.oid,
                 LATERAL (VALUES (relname || '.' || attname, false),
                                 (relnamespace::regnamespace || '.' || relname || '.' || attname, true)) n (name, has_schema)
            WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND attnum > 0 AND NOT attisdropped
        ), pairs AS MATERIALIZED (
            SELECT names.*, given, rank() OVER (PARTITION BY given ORDER BY relnamespace <> home) = 1 AS is_nearest
            FROM (SELECT lower(regexp_replace(coalesce(p, ''), clutter, '\1', 'g')) FROM unnest(patterns) p) p (given)
            FULL JOIN names ON name = replace(given, '\_', '_')
        )
        SELECT named, given, true AS exactly FROM pairs WHERE given IS NOT NULL AND name IS NOT NULL AND is_nearest
        UNION ALL
        SELECT n.named, CASE p.given WHEN '%.%' THEN '%' ELSE p.given END, false
        FROM pairs p LEFT JOIN pairs n ON n.name LIKE p.given AND (p.given LIKE '%.%.%' OR NOT n.has_schema)
        WHERE p.name IS NULL
    LOOP
        col := match.named;
        pattern := match.given;
        is_exact := match.exactly;
        IF col IS NULL THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('no column matches "%s"', pattern),
                HINT = 'Write table.column or schema.table.column, with % for any text, as in {orders.id, auth_%}.';
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.matching IS 'the columns that the patterns of widen or leave mean';

CREATE OR REPLACE FUNCTION snowid_internal.exact_name(col snowid_internal.table_column, home regnamespace) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT concat_ws('.', nullif(relnamespace, home)::regnamespace, relname, col.attname) FROM pg_class WHERE oid = col.relid;
$$;
COMMENT ON FUNCTION snowid_internal.exact_name IS 'a column, as widen and leave take it';

-- What is undecided is planned as if it were in "widen", so that one error shows all that may be in the way.
-- "call" is the caller's own, up to its layout.
CREATE OR REPLACE FUNCTION snowid_internal.choose(
    offered snowid_internal.table_column[], are_named boolean, home regnamespace, layout snowid_layout,
    widen text[], leave text[], user_path text, call text)
    RETURNS snowid_internal.conversion LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    keys snowid_internal.table_column[];
    also snowid_internal.table_column[];
    findings snowid_internal.step[];
    undecided text[];
BEGIN
    IF layout IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the layout must not be null', HINT = 'Leave the layout out to get the default one.';
    END IF;

    -- To leave "%" is to leave whatever is narrow, and so the keys that would widen something.
    keys := ARRAY(
        WITH kept AS (SELECT * FROM snowid_internal.matching(leave, home))
        SELECT k FROM unnest(offered) k
        WHERE k NOT IN (SELECT col FROM kept WHERE is_exact OR NOT are_named AND pattern <> '%')
          AND CASE WHEN are_named OR NOT EXISTS (SELECT FROM kept WHERE pattern = '%') THEN true
                   ELSE snowid_internal.narrow_among(snowid_internal.key_holders(ARRAY[k])) = '{}' END);

    WITH kept AS (SELECT * FROM snowid_internal.matching(leave, home)),
    widened AS (SELECT * FROM snowid_internal.matching(widen, home) WHERE col NOT IN (SELECT col FROM kept)),
    lookalikes AS (
        SELECT * FROM snowid_internal.lookalikes(keys, snowid_internal.key_holders(keys), NOT are_named)
        WHERE col NOT IN (SELECT col FROM kept)
    ), others AS (
        SELECT col, snowid_internal.is_integer(atttypid)
        FROM (SELECT col FROM lookalikes WHERE is_widenable UNION SELECT col FROM widened WHERE is_exact) o
        JOIN pg_attribute ON attrelid = (col).relid AND attnum = (col).attnum
    ), questions (col, reason) AS (
        SELECT k, CASE WHEN k = ANY (narrow) THEN 'It is a key that is too narrow for IDs.'
                       ELSE format('It is a key, and %s refers to it but is too narrow for IDs.',
                                   snowid_internal.exact_name(narrow[1], home)) END
        FROM unnest(keys) k, snowid_internal.narrow_among(snowid_internal.key_holders(ARRAY[k])) narrow
        WHERE NOT are_named AND k NOT IN (SELECT col FROM widened)
          AND (SELECT bool_or(n NOT IN (SELECT col FROM widened)) FROM unnest(narrow) n)
        UNION ALL
        SELECT col, format('It is named like a reference to %s, but is too narrow for IDs.', target)
        FROM lookalikes WHERE is_widenable AND col NOT IN (SELECT col FROM widened)
    ), found (rank, col, kind, detail, message, code, hint) AS (
        SELECT 0, col, 'blocker', format('%s Put %s in widen or in leave.', reason, snowid_internal.exact_name(col, home)),
               '%s is in neither widen nor leave', '55000', NULL
        FROM questions
        UNION
        SELECT 1, col, 'blocker', 'It is not of an integer type.', 'cannot widen %s', '42809',
               'Take it out of widen, and change its type yourself.'
        FROM others WHERE NOT is_integer
        UNION
        -- A pattern that matches a key all the same was meant for the other columns.
        SELECT 2, col, 'blocker', 'It is in leave, but a foreign key or inheritance ties it to a column to widen.',
               'cannot leave %s narrow', '55000', 'Leave the key that it refers to as well, or take it out of leave.'
        FROM kept
        WHERE col IN (SELECT h FROM unnest(snowid_internal.narrow_among(
                          snowid_internal.key_holders(keys || ARRAY(SELECT col FROM others)))) h)
          AND pattern NOT IN (SELECT pattern FROM kept WHERE col IN (SELECT k FROM unnest(keys) k))
        UNION
        SELECT 3, k, 'suspect', 'It is a key that you leave as it is.', 'leaving %s as it is', NULL, NULL
        FROM unnest(offered) k WHERE k NOT IN (SELECT k FROM unnest(keys) k)
        UNION
        SELECT 4, col, 'suspect', 'It may hold keys, and is too narrow for IDs. Change its type yourself.', NULL, NULL, NULL
        FROM lookalikes WHERE NOT is_widenable
    )
    SELECT ARRAY(SELECT col FROM others WHERE is_integer),
           ARRAY(SELECT snowid_internal.exact_name(col, home) FROM questions ORDER BY col),
           ARRAY(SELECT (kind, object, detail, format(message, object), code, hint)::snowid_internal.step
                 FROM found, pg_describe_object('pg_class'::regclass, (col).relid, (col).attnum) object
                 ORDER BY rank, col)
    INTO also, undecided, findings;

    IF undecided <> '{}' THEN
        call := concat('SELECT ', (SELECT extnamespace::regnamespace || '.' FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
                                   WHERE extname = 'snowid' AND nspname <> ALL (snowid_internal.schemas_of(user_path))),
                       call, ', layout => ' || quote_literal(nullif(layout::text, 'default')));
        findings[1].hint := concat(
            E'To widen them all, if the application takes 64-bit values in each:\n',
            call, ', widen => ', quote_literal(widen || undecided), ', leave => ' || quote_literal(leave), E');\n',
            E'To leave them all, if none must hold a converted key:\n',
            call, ', widen => ' || quote_literal(widen), ', leave => ', quote_literal(leave || undecided), ');');
    END IF;
    RETURN (keys, also, layout, are_named, user_path, findings);
END
$$;
COMMENT ON FUNCTION snowid_internal.choose IS 'applies widen and leave to keys, and to what may refer to them';

CREATE OR REPLACE FUNCTION snowid_internal.choose_in_table(
    rel regclass, col name, layout snowid_layout, widen text[], leave text[], user_path text)
    RETURNS snowid_internal.conversion LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT snowid_internal.choose(ARRAY[key], true, (SELECT relnamespace FROM pg_class WHERE oid = rel), layout,
                                  widen, leave, user_path, format('snowid_convert(%L, %L', rel, key.attname))
    FROM snowid_internal.named_key(rel, col) key;
$$;
COMMENT ON FUNCTION snowid_internal.choose_in_table IS 'what the arguments of snowid_convert mean';

CREATE OR REPLACE FUNCTION snowid_internal.choose_in_schema(
    home regnamespace, layout snowid_layout, tables regclass[], widen text[], leave text[], user_path text)
    RETURNS snowid_internal.conversion LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    keys snowid_internal.table_column[];
    passed snowid_internal.step[];
    keyless regclass;
    chosen snowid_internal.conversion;
BEGIN
    SELECT coalesce(array_agg(key) FILTER (WHERE passed_because IS NULL), '{}'),
           array_agg(('suspect', pg_describe_object('pg_class'::regclass, (key).relid, (key).attnum), passed_because,
                      NULL, NULL, NULL)::snowid_internal.step) FILTER (WHERE passed_because IS NOT NULL)
    INTO keys, passed FROM snowid_internal.keys_of(snowid_internal.tables_of(home, tables), layout);

    SELECT unnest(tables) EXCEPT SELECT relid FROM unnest(keys) ORDER BY 1 INTO keyless;
    IF FOUND THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('table %s has no key to convert', keyless),
            DETAIL = 'Such a key takes its values from a sequence, is in the primary key if there is one, '
                     'and is neither inherited nor a foreign key.',
            HINT = 'Name a partition''s topmost parent. For any other column, use snowid_convert.';
    END IF;

    chosen := snowid_internal.choose(keys, tables IS NOT NULL, home, layout, widen, leave, user_path,
                                     concat(format('snowid_convert_schema(%L', home), ', tables => ' || quote_literal(tables)));
    chosen.findings := chosen.findings || passed;
    RETURN chosen;
END
$$;
COMMENT ON FUNCTION snowid_internal.choose_in_schema IS 'what the arguments of snowid_convert_schema mean';
