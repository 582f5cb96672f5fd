-- The rules for SQL in src/README.md, held against every member of the extension.
\pset format unaligned
BEGIN;

-- A body that is parsed when it runs has its path pinned.
SELECT p.oid::regprocedure AS unpinned
FROM pg_proc p JOIN pg_language l ON l.oid = prolang
JOIN pg_depend ON classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e'
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowid')
  AND lanname <> 'c' AND prosqlbody IS NULL
  AND (proconfig @> ARRAY['search_path=pg_catalog, pg_temp']) IS NOT TRUE;

-- Whatever is parsed at once ignores the target schema.  So fill one with decoys
-- that fail if run: a twin of each built-in function and operator,
CREATE SCHEMA planted;
CREATE PROCEDURE pg_temp.plant(name name, arguments text, result text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION planted.%I(%s) RETURNS %s
                    LANGUAGE internal IMMUTABLE AS %L', name, arguments, result, 'shell_in');
END
$$;
DO $$
DECLARE
    o record;
BEGIN
    FOR o IN SELECT oid, proname FROM pg_proc
             WHERE pronamespace = 'pg_catalog'::regnamespace AND prokind <> 'p'
               AND pronargs > 0 -- or no overload could match better
               AND 'internal'::regtype <> ALL (proargtypes) AND 'cstring'::regtype <> ALL (proargtypes)
               AND oid NOT IN (SELECT aggfnoid FROM pg_aggregate WHERE aggkind <> 'n')
    LOOP
        CALL pg_temp.plant(o.proname, pg_get_function_arguments(o.oid), pg_get_function_result(o.oid));
    END LOOP;
    FOR o IN SELECT oprname, proname, nullif(oprleft, 0)::regtype AS l, oprright::regtype AS r
             FROM pg_operator JOIN pg_proc p ON p.oid = oprcode
             WHERE oprnamespace = 'pg_catalog'::regnamespace
               AND 'internal'::regtype <> ALL (proargtypes)
    LOOP
        EXECUTE format('CREATE OPERATOR planted.%s (FUNCTION = planted.%I, %s RIGHTARG = %s)',
                       o.oprname, o.proname, 'LEFTARG = ' || o.l || ',', o.r);
    END LOOP;
END
$$;

-- and overloads of snowid's own, which attract any call whose arguments are not exact.
-- Each has another type for one argument, or lacks those that have defaults.
CREATE TEMP TABLE overloads AS
    WITH own AS (
        SELECT proname, pronargs, pronargdefaults, proargnames,
               string_to_array(proargtypes::text, ' ')::oid[] AS types
        FROM pg_proc WHERE proname LIKE 'snowid\_%' AND pronamespace = 'public'::regnamespace
    ), varied AS (
        SELECT proname, proargnames, types[:n - 1] || other || types[n + 1:length] AS types
        FROM own, generate_series(pronargs - pronargdefaults, pronargs::int) length,
             generate_series(1, length) n,
             LATERAL (SELECT castsource FROM pg_cast WHERE casttarget = types[n] AND castcontext = 'i'
                      UNION VALUES ('text'::regtype::oid), (types[n])) others (other)
    )
    SELECT DISTINCT ON (proname, types) proname, (
        SELECT string_agg(format('%I %s', coalesce(nullif(proargnames[n], ''), 'a' || n), type::regtype),
                          ', ' ORDER BY n)
        FROM unnest(types) WITH ORDINALITY t (type, n)) AS arguments
    FROM varied WHERE (proname, types) NOT IN (SELECT proname, types FROM own);
CREATE PROCEDURE pg_temp.plant_overloads(layout_type text) LANGUAGE plpgsql AS $$
DECLARE
    o record;
BEGIN
    FOR o IN SELECT * FROM overloads LOOP
        BEGIN
            CALL pg_temp.plant(o.proname, replace(o.arguments, 'snowid_layout', layout_type), 'bigint');
        EXCEPTION WHEN invalid_function_definition THEN -- it is the old release's own
        END;
    END LOOP;
END
$$;

CREATE TEMP VIEW bindings AS
    WITH decoys AS (
        SELECT tableoid, oid FROM pg_proc WHERE prosrc = 'shell_in' AND pronamespace = 'planted'::regnamespace
    )
    SELECT pg_describe_object(classid, objid, 0) COLLATE "C" AS object,
           pg_describe_object(refclassid, refobjid, 0) COLLATE "C" AS decoy
    FROM pg_depend
    WHERE classid <> 'pg_operator'::regclass AND (refclassid, refobjid) IN (
        TABLE decoys
        UNION ALL SELECT tableoid, oid FROM pg_operator WHERE oprcode::oid IN (SELECT oid FROM decoys))
    ORDER BY 1, 2;

SET LOCAL client_min_messages = warning;
DROP EXTENSION snowid CASCADE;

-- A real decoy must match better than the built-in.  To give the twins that edge
-- in every call, move pg_catalog behind the target schema while a script runs.
CREATE FUNCTION favor_decoys() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_catalog.texteq(pg_catalog.current_setting('search_path'), 'planted, pg_temp') THEN
        RAISE WARNING 'the decoys come first';
        SET LOCAL search_path = planted, pg_catalog, pg_temp;
    END IF;
END
$$;
CREATE EVENT TRIGGER favor_decoys ON ddl_command_start EXECUTE FUNCTION favor_decoys();
\set SHOW_CONTEXT never
SAVEPOINT planted;

-- Before an install, no decoy can name the extension's type.
CALL pg_temp.plant_overloads('"any"');
CREATE EXTENSION snowid SCHEMA planted;
TABLE bindings;
SHOW search_path;
ROLLBACK TO planted;

ALTER EVENT TRIGGER favor_decoys DISABLE;
CREATE EXTENSION snowid SCHEMA planted VERSION '1.0';
ALTER EVENT TRIGGER favor_decoys ENABLE;
CALL pg_temp.plant_overloads('planted.snowid_layout');
ALTER EXTENSION snowid UPDATE;
TABLE bindings;

-- Code that breaks the rules is caught.
SET LOCAL search_path = planted, pg_temp;
CREATE FUNCTION careless(id bigint) RETURNS boolean
    RETURN abs(id) >= snowid_min('2020-01-01', 'default'::snowid_layout);
RESET search_path;
TABLE bindings;
ROLLBACK;
