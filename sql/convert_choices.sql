\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET client_min_messages = error;
CREATE SCHEMA app;
SET search_path = app, public;

-- Runs a call, says which columns it widened and which keys it converted, and undoes it.
CREATE FUNCTION pg_temp.outcome(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    narrow text[] := ARRAY(SELECT attrelid || '.' || attnum FROM pg_attribute WHERE attlen IN (2, 4) AND attrelid >= 16384);
    result text;
BEGIN
    result := error_of(call);
    IF result = 'no error' THEN
        SELECT concat('widened: ', string_agg(name, ' ' ORDER BY name) FILTER (WHERE attlen = 8 AND attrelid || '.' || attnum = ANY (narrow)),
                      E'\nconverted: ', string_agg(name, ' ' ORDER BY name) FILTER (WHERE pg_get_expr(adbin, adrelid) ~ 'snowid_next'))
        INTO result
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,
             LATERAL (SELECT (attrelid::regclass || '.' || attname) COLLATE "C") n (name)
        WHERE relkind = 'r' AND relnamespace::regnamespace::text ~ '^app';
    END IF;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
    RETURN result;
END
$$;
CREATE FUNCTION pg_temp.hinted_calls(call text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE call;
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN QUERY SELECT line FROM string_to_table(hint, E'\n') line WHERE line LIKE 'SELECT %';
END
$$;

CREATE TABLE auth_user (id serial PRIMARY KEY);
CREATE TABLE auth_log (id bigserial PRIMARY KEY, user_id int REFERENCES auth_user);
CREATE TABLE orders (id bigserial PRIMARY KEY, parent_id int, buyer int, sort_order int, quantity int, note text);
CREATE TABLE tags (id bigserial PRIMARY KEY);
CREATE TABLE taggings (tag smallint REFERENCES tags, "oldOrderId" int, owner_id int, created_by int, country_id int);
CREATE TABLE countries (code int);
CREATE VIEW tagged AS TABLE taggings;
-- Another schema refers to ours, and a third has orders of its own.
CREATE SCHEMA app_audit;
CREATE TABLE app_audit.log (order_id int, actor_id int);
CREATE SCHEMA app_twin;
CREATE TABLE app_twin.orders (id serial PRIMARY KEY, buyer int);
CREATE TABLE app_twin.taggings (order_id int, owner_id int);

-- Nothing changes type until the caller decides, and the hint's calls work as they are.
SELECT snowid_convert_schema('app');
SELECT call, pg_temp.outcome(call) FROM pg_temp.hinted_calls($$SELECT snowid_convert_schema('app')$$) call;
SELECT call, pg_temp.outcome(call) FROM pg_temp.hinted_calls(
    $$SELECT snowid_convert_schema('app', 'js53', '{orders}', '{%.parent_id}', '{taggings.%}')$$) call;
SELECT call, pg_temp.outcome(call) FROM pg_temp.hinted_calls($$SELECT snowid_convert('orders', 'ID')$$) call;

-- "leave" wins, and a key takes its foreign keys along.
SELECT pg_temp.outcome($$SELECT snowid_convert_schema('app', widen => '{%}', leave => '{auth_%,%.created_by}')$$);
SELECT object, detail FROM snowid_convert_plan('app', widen => '{%}', leave => '{auth\\_%}') WHERE kind <> 'statement';
SELECT pg_temp.outcome($$SELECT snowid_convert_schema('app', widen => '{%.tag,auth_user.id}', leave => '{%.%_by,orders.%,%.owner_id}')$$);
SELECT pg_temp.outcome($$SELECT snowid_convert_schema('app', widen => '{%}', leave => '{taggings.tag}')$$);

-- To leave "%" is to change no type but those of named keys and their foreign keys.
SELECT pg_temp.outcome($$SELECT snowid_convert_schema('app', leave => '{%}')$$);
SELECT pg_temp.outcome($$SELECT snowid_convert('auth_user', 'id', leave => '{%}')$$);

-- Naming a key decides for it.  Nothing suggests that owner_id refers to this one.
SELECT pg_temp.outcome($$SELECT snowid_convert('auth_user', 'id')$$);
SELECT pg_temp.outcome($$SELECT snowid_convert_schema('app', tables => '{auth_user,tags}')$$);
SELECT pg_temp.outcome($$SELECT snowid_convert_schema('app', tables => '{auth_user,tags}', leave => '{tags.id}')$$);

-- Only an exact name widens any other column, and it may be typed loosely.
SELECT pg_temp.outcome($$SELECT snowid_convert('auth_user', 'id', widen => '{orders.%}')$$);
SELECT pg_temp.outcome($$SELECT snowid_convert('auth_user', 'id', widen => ARRAY[' Orders . "buyer" ', 'log.actor\_id', 'app_twin.taggings.owner_id'])$$);
SELECT pg_temp.outcome(format($$SELECT snowid_convert('auth_user', 'id', %s)$$, argument)) FROM unnest(ARRAY[
    $$widen => '{orders.note}'$$, $$widen => '{orders.byer}'$$, $$leave => '{auth_user}'$$, $$leave => '{app_t%}'$$,
    $$leave => '{NULL}'$$]) argument;

-- The same call is harmless a second time.
SELECT snowid_convert_schema('app', widen => '{%,orders.buyer}', leave => '{auth_%}');
SELECT DISTINCT kind FROM snowid_convert_plan('app', widen => '{%,orders.buyer}', leave => '{auth_%}');
DROP SCHEMA app, app_audit, app_twin CASCADE;

-- The hint quotes what needs it.
CREATE SCHEMA "app's";
CREATE TABLE "app's"."a.b, ""c"" \ 100%" ("it's {id}" serial PRIMARY KEY);
SET search_path = '';
SELECT * FROM pg_temp.hinted_calls($$SELECT public.snowid_convert_schema('"app''s"')$$);
SET search_path = app, public;
SELECT call FROM pg_temp.hinted_calls($$SELECT snowid_convert_schema('"app''s"')$$) call LIMIT 1 \gexec
SELECT pg_typeof(max("it's {id}")) FROM "app's"."a.b, ""c"" \ 100%";
DROP SCHEMA "app's" CASCADE;

-- The plan lists the keys and counters that it passes over, also once the others are converted.
CREATE SCHEMA app;
CREATE FUNCTION mint() RETURNS bigint RETURN 1;
CREATE SEQUENCE numbers;
CREATE TABLE minted (id bigint PRIMARY KEY DEFAULT mint());
CREATE TABLE supplied (id int PRIMARY KEY);
CREATE TABLE numeric_key (id numeric(19) PRIMARY KEY DEFAULT nextval('numbers'));
CREATE TABLE other_layout (id bigint PRIMARY KEY DEFAULT snowid_next('js53'));
CREATE TABLE invoices (id serial UNIQUE, invoice_no serial);
CREATE TABLE receipts (receipt_no serial UNIQUE, id serial);
CREATE TABLE tickets (line serial, ticket serial UNIQUE);
CREATE TABLE tokens (id uuid UNIQUE DEFAULT gen_random_uuid(), position serial);
CREATE TABLE pairs (a int, b int, PRIMARY KEY (a, b));
CREATE TABLE names (name text PRIMARY KEY);
SELECT object, detail FROM snowid_convert_plan('app', widen => '{%}') WHERE kind <> 'statement';
SELECT pg_temp.outcome($$SELECT snowid_convert_schema('app', widen => '{%}')$$);
SELECT snowid_convert_schema('app', widen => '{%}');
SELECT kind, count(*) FROM snowid_convert_plan('app') GROUP BY 1;
DROP SCHEMA app CASCADE;
