-- What may break after a conversion although no dependency says so.  These are guesses from
-- names and from the text of definitions, so they warn and never block.

-- A function is near the keys if it mentions a table that holds some, is a trigger of one, or builds its
-- statements as text.  There any integer may be a key that is called id, has no name, is returned or is in an array.
CREATE OR REPLACE FUNCTION snowid_internal.function_suspects(holders snowid_internal.table_column[], names jsonb)
    RETURNS TABLE (object text, detail text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    narrow oid[] := snowid_internal.narrow_types();
    tables jsonb := jsonb_object_agg(lower(relname), true) FROM pg_class WHERE oid IN (SELECT relid FROM unnest(holders));
    f record;
    is_near boolean;
BEGIN
    FOR f IN
        SELECT *, coalesce(pg_get_function_sqlbody(oid), prosrc) AS body,
               oid IN (SELECT tgfoid FROM unnest(holders) JOIN pg_trigger ON tgrelid = relid) AS is_trigger
        FROM pg_proc WHERE oid >= 16384 AND snowid_internal.is_users(tableoid, oid, pronamespace) ORDER BY oid
    LOOP
        is_near := f.is_trigger OR tables ?| regexp_split_to_array(lower(f.body), '\W+') OR f.body ~* '\mexecute\M';
        object := pg_describe_object('pg_proc'::regclass, f.oid, 0);

        SELECT 'It may hold a key in too narrow a type: ' || string_agg(DISTINCT place, ', ') || '.' INTO detail
        FROM (
            SELECT CASE mode WHEN 't' THEN 'column ' ELSE 'argument ' END || coalesce(nullif(name, ''), '$' || n), name,
                   coalesce(name, '') = '' OR mode IN ('o', 't') OR type::regtype::text ~ '\[]$'
            FROM unnest(coalesce(f.proallargtypes, f.proargtypes), f.proargnames, f.proargmodes) WITH ORDINALITY a (type, name, mode, n)
            WHERE type = ANY (narrow)
            UNION ALL
            SELECT 'its result', f.proname, true WHERE f.prorettype = ANY (narrow)
            UNION ALL
            SELECT coalesce(m[1], m[2]), coalesce(m[1], m[2]), m[3] IS NOT NULL
            FROM regexp_matches(f.body, '(?i)(?:(\w+)"?\s+(?:constant\s+)?|(\w+)["\)\]]*::)(?:smallint|integer|int[24]?)\M\s*(\[|array\M)?', 'g') m
            UNION ALL
            -- The form with two arguments takes integers.
            SELECT 'the arguments of ' || m[1], word, false
            FROM regexp_matches(f.body, '(?i)(pg_\w*advisory\w*)\s*\(((?:[^(),]|\((?:[^()]|\([^()]*\))*\))*,[^;]*)', 'g') m,
                 regexp_split_to_table(m[2], '\W+') word
        ) places (place, name, is_unspecific)
        WHERE snowid_internal.named_like(name, names) IS NOT NULL
           OR is_near AND (is_unspecific OR snowid_internal.snake_case(name) ~ '(^|_)ids?$');
        IF detail IS NOT NULL THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.function_suspects IS 'functions that may take, keep or return keys as integers';

CREATE OR REPLACE FUNCTION snowid_internal.readers_of(columns snowid_internal.table_column[])
    RETURNS TABLE (classid oid, objid oid, objsubid integer)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT DISTINCT o.*
    FROM unnest(columns), snowid_internal.depending_on('pg_class'::regclass, relid, attnum) d,
         snowid_internal.whole_object(d.classid, d.objid, d.objsubid) o;
$$;
COMMENT ON FUNCTION snowid_internal.readers_of IS 'the objects whose definitions name columns';

-- A definition spells out even the casts that were implicit, as from smallint to integer.
CREATE OR REPLACE FUNCTION snowid_internal.expression_suspects(
    holders snowid_internal.table_column[], dependents snowid_internal.dependent[], names jsonb)
    RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT DISTINCT pg_describe_object(classid, objid, objsubid), detail
    FROM (SELECT classid, objid, objsubid FROM unnest(dependents) UNION SELECT * FROM snowid_internal.readers_of(holders)) o,
         regexp_replace(snowid_internal.source_of(classid, objid, objsubid), '\mcount\([^()]*\)', '(1)', 'g') source,
    LATERAL (
        -- The name is a column's, or that of a setting or a JSON field.  Policies and defaults often
        -- read the current user's or tenant's key from a setting.
        SELECT m[1], format('It casts %s to %s.', coalesce(m[1], 'a value'), m[2]),
               classid IN ('pg_policy'::regclass, 'pg_attrdef'::regclass) AND m[2] ~ 'int'
        FROM regexp_matches(source, $re$(?:(?<!:)\m(\w+)(?:"|'::text(?:, true)?)?\)*)?\)::(smallint|integer|real|double precision)\M$re$, 'g') m
        WHERE classid <> 'pg_proc'::regclass
        UNION ALL
        -- The sum of integers is a bigint, which divides without a fraction, and that of bigints is numeric.
        SELECT m[2], format('It passes %s to %s(), whose result may change in type or meaning.', m[2], m[1]), false
        FROM regexp_matches(source, '\m(sum|lpad|to_char|to_hex)\((?:DISTINCT )?\(*(?:"?\w+"?\.)?"?(\w+)', 'g') m
        UNION ALL
        SELECT coalesce(m[1], m[2]), format('It multiplies %s, which may overflow.', coalesce(m[1], m[2])), false
        FROM regexp_matches(source, '(\w+)"?(?= (?:\*|<<) )|\* (?:"?\w+"?\.)?"?(\w+)', 'g') m
        UNION ALL
        SELECT m[1], 'It may leave no room for IDs.', false
        FROM regexp_matches(source, '(\w+)"? <=? [0-9'']', 'g') m WHERE classid = 'pg_constraint'::regclass
    ) found (name, detail, is_unspecific)
    WHERE is_unspecific OR name IN (SELECT attname FROM unnest(holders)) OR snowid_internal.named_like(name, names) IS NOT NULL
    ORDER BY 1, 2;
$$;
COMMENT ON FUNCTION snowid_internal.expression_suspects IS 'definitions that may expect small keys';

CREATE OR REPLACE FUNCTION snowid_internal.sequence_suspects(pending snowid_internal.table_column[])
    RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH sequences (names, oids) AS (
        SELECT jsonb_object_agg(snowid_internal.snake_case(relname), true), array_agg(c.oid)
        FROM snowid_internal.key_sequences(pending) JOIN pg_class c ON c.oid = seq
    ), code (classid, objid, body) AS (
        SELECT tableoid, oid, coalesce(pg_get_function_sqlbody(oid), prosrc) FROM pg_proc
        WHERE oid >= 16384 AND snowid_internal.is_users(tableoid, oid, pronamespace)
        UNION ALL
        -- Only those that call lastval, currval, nextval or setval are worth reading back.
        SELECT tableoid, oid, pg_get_ruledef(oid) FROM pg_rewrite
        WHERE oid >= 16384 AND ev_action::text ~ ':funcid (2559|157[456]|1765) '
        UNION ALL
        SELECT tableoid, oid, pg_get_expr(adbin, adrelid) FROM pg_attrdef
        WHERE (adbin::text ~ ':funcid (2559|1575) '
               OR oid IN (SELECT objid FROM sequences, unnest(oids) seq, snowid_internal.depending_on('pg_class'::regclass, seq)))
          AND (adrelid, adnum) NOT IN (SELECT relid::oid, attnum FROM unnest(snowid_internal.with_children(pending)))
    )
    SELECT pg_describe_object(o.classid, o.objid, o.objsubid),
           format('It uses %s, but keys no longer come from a sequence. Use INSERT ... RETURNING.', uses)
    FROM sequences, code, snowid_internal.whole_object(code.classid, code.objid, 0) o, LATERAL (
        SELECT string_agg(DISTINCT m[1], ', ')
        FROM regexp_matches(body, '(?i)(\m(?:lastval|currval|pg_get_serial_sequence)\M)', 'g') m
        UNION
        SELECT string_agg(DISTINCT name, ', ')
        FROM regexp_matches(body, '("[^"]+"|\w+)', 'g') m, btrim(m[1], '"') name
        WHERE names ? snowid_internal.snake_case(name)
    ) u (uses)
    WHERE names IS NOT NULL AND uses IS NOT NULL
    ORDER BY code.classid, code.objid, uses;
$$;
COMMENT ON FUNCTION snowid_internal.sequence_suspects IS 'code that expects keys to come from sequences';

-- Each object that is dropped or made holds a lock until commit, and a rewrite makes a table's
-- heap, TOAST table, indexes and constraints anew.  The weights are from counting pg_locks.
CREATE OR REPLACE FUNCTION snowid_internal.lock_suspects(
    keys snowid_internal.table_column[], narrow snowid_internal.table_column[], dependents snowid_internal.dependent[])
    RETURNS TABLE (object text, detail text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT 'setting max_locks_per_transaction',
           format('The conversion takes about %s locks, and only %s are sure to fit. Raise it to %s, or pass fewer tables.',
                  locks, sessions * setting, locks / sessions + setting)
    FROM (SELECT 5 * cardinality(keys) + 5 * cardinality(dependents) + 40 * count(DISTINCT relid) AS locks,
                 current_setting('max_connections')::integer AS sessions,
                 current_setting('max_locks_per_transaction')::integer AS setting
          FROM unnest(narrow)) estimate
    WHERE locks > sessions * setting;
$$;
COMMENT ON FUNCTION snowid_internal.lock_suspects IS 'whether the server may run out of locks';

CREATE OR REPLACE FUNCTION snowid_internal.suspects(
    keys snowid_internal.table_column[], holders snowid_internal.table_column[], pending snowid_internal.table_column[],
    dependents snowid_internal.dependent[])
    RETURNS TABLE (object text, detail text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    names jsonb := snowid_internal.key_names(keys, holders);
    narrow snowid_internal.table_column[] := snowid_internal.narrow_among(holders);
BEGIN
    RETURN QUERY SELECT * FROM snowid_internal.function_suspects(holders, names);
    RETURN QUERY SELECT * FROM snowid_internal.sequence_suspects(pending);
    RETURN QUERY SELECT * FROM snowid_internal.expression_suspects(holders, dependents, names);

    RETURN QUERY
        -- A trigger BEFORE INSERT FOR EACH ROW that assigns to the key, or has its name as an argument.
        SELECT pg_describe_object(t.tableoid, t.oid, 0), 'It may set the key itself, so that new rows get no ID.'
        FROM unnest(snowid_internal.with_children(keys)), regexp_replace(attname, '\W', '\\\&', 'g') key,
             LATERAL (SELECT tableoid, * FROM pg_trigger WHERE tgrelid = relid AND tgtype & 7 = 7 AND tgparentid = 0 OFFSET 0) t
        WHERE (SELECT prosrc FROM pg_proc WHERE oid = tgfoid) || pg_get_triggerdef(t.oid) ~*
              format('\minto\s[^;]*\mnew\."?%s\M(?![^;]*\))|(\m(begin|then|else|loop)|[;\n])\s*new\."?%1$s"?\s*:?=|''%1$s''[^;]*$', key)
        UNION
        SELECT format('table %s', parent), 'Its children''s not-null constraints will lose their own names and comments.'
        FROM snowid_internal.renamed_not_nulls(narrow) WHERE NOT is_local
        UNION
        SELECT format('publication %I', pubname), 'It has a table to widen. Widen the subscribers'' columns first.'
        FROM pg_publication p
        WHERE EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) t WHERE t.relid IN (SELECT relid FROM unnest(narrow)))
        ORDER BY 1;
END
$$;
COMMENT ON FUNCTION snowid_internal.suspects IS 'what a person should check before converting keys';
