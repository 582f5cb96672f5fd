\echo Use "CREATE EXTENSION snowid" to load this file. \quit

-- Nothing here may depend on the caller's search_path: a function is C, or has
-- a body that is resolved now, or pins the path.  Until this script pins its own,
-- the target schema is on it, where other roles may have planted overloads.  So
-- up to there, a call either is qualified or matches its function exactly.

CREATE SCHEMA snowid_internal;
COMMENT ON SCHEMA snowid_internal IS 'snowid''s state and helper functions';


-- Layouts

CREATE TYPE snowid_layout;

CREATE FUNCTION snowid_internal.layout_in(cstring) RETURNS snowid_layout
    AS 'MODULE_PATHNAME', 'snowid_layout_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowid_internal.layout_out(snowid_layout) RETURNS cstring
    AS 'MODULE_PATHNAME', 'snowid_layout_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowid_internal.layout_recv(internal) RETURNS snowid_layout
    AS 'MODULE_PATHNAME', 'snowid_layout_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION snowid_internal.layout_send(snowid_layout) RETURNS bytea
    AS 'MODULE_PATHNAME', 'snowid_layout_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.layout_in IS 'I/O';
COMMENT ON FUNCTION snowid_internal.layout_out IS 'I/O';
COMMENT ON FUNCTION snowid_internal.layout_recv IS 'I/O';
COMMENT ON FUNCTION snowid_internal.layout_send IS 'I/O';

CREATE TYPE snowid_layout (
    INPUT = snowid_internal.layout_in,
    OUTPUT = snowid_internal.layout_out,
    RECEIVE = snowid_internal.layout_recv,
    SEND = snowid_internal.layout_send,
    INTERNALLENGTH = 32,
    ALIGNMENT = double
);
COMMENT ON TYPE snowid_layout IS 'what the bits of an ID mean: a preset''s name or a definition';

CREATE FUNCTION snowid_internal.presets()
    RETURNS TABLE (name text, definition text, workers bigint, ids_per_second bigint,
                   ends_at timestamptz)
    AS 'MODULE_PATHNAME', 'snowid_presets' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 11;
COMMENT ON FUNCTION snowid_internal.presets IS 'the rows of snowid_layouts';

CREATE VIEW snowid_layouts AS SELECT * FROM snowid_internal.presets();
COMMENT ON VIEW snowid_layouts IS 'the preset layouts';
GRANT SELECT ON snowid_layouts TO PUBLIC;


-- Generating

CREATE SEQUENCE snowid_internal.mark MINVALUE 0;
COMMENT ON SEQUENCE snowid_internal.mark IS
    'a time, in Unix milliseconds, that no ID generated in this database has reached';
SELECT pg_catalog.pg_extension_config_dump('snowid_internal.mark', '');

CREATE FUNCTION snowid_internal.next_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowid_next_support' LANGUAGE c STRICT;
COMMENT ON FUNCTION snowid_internal.next_support IS 'planner support for snowid_next';

CREATE FUNCTION snowid_internal.next_for_copy(snowid_layout, internal) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_next_in_layout' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION snowid_internal.next_for_copy IS 'snowid_next as COPY runs it; not callable';

CREATE FUNCTION snowid_next() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL SAFE
    SUPPORT snowid_internal.next_support;
COMMENT ON FUNCTION snowid_next() IS 'a new ID';

CREATE FUNCTION snowid_next(layout snowid_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_next_in_layout' LANGUAGE c VOLATILE STRICT PARALLEL SAFE
    SUPPORT snowid_internal.next_support;
COMMENT ON FUNCTION snowid_next(snowid_layout) IS 'a new ID in the given layout';

CREATE FUNCTION snowid_next_batch(count integer, layout snowid_layout DEFAULT 'default')
    RETURNS bigint[]
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_next_batch(integer, snowid_layout) IS 'new IDs, in ascending order';

CREATE FUNCTION snowid_internal.status(
    OUT worker_id integer, OUT datacenter_id integer, OUT ahead interval,
    OUT borrowed_ticks bigint, OUT waits bigint, OUT backward_clock_steps bigint,
    OUT mark_writes bigint, OUT identity_source text, OUT lease_ends_at timestamptz,
    OUT lease_error text)
    AS 'MODULE_PATHNAME', 'snowid_status' LANGUAGE c VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.status IS 'the row of snowid_status';

CREATE VIEW snowid_status AS SELECT * FROM snowid_internal.status();
COMMENT ON VIEW snowid_status IS 'this server''s identity, lead over the clock and counts since start-up';
GRANT SELECT ON snowid_status TO PUBLIC;


-- Fields

CREATE FUNCTION snowid_decode(
    id bigint, layout snowid_layout DEFAULT 'default',
    OUT created_at timestamptz, OUT datacenter_id integer, OUT worker_id integer,
    OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_decode(bigint, snowid_layout) IS 'the fields of an ID';

CREATE FUNCTION snowid_time(id bigint, layout snowid_layout DEFAULT 'default')
    RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_time(bigint, snowid_layout) IS 'the time of an ID';

CREATE FUNCTION snowid_worker(id bigint, layout snowid_layout DEFAULT 'default')
    RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_worker(bigint, snowid_layout) IS 'the worker field of an ID';

CREATE FUNCTION snowid_make(
    created_at timestamptz, worker_id integer, sequence integer,
    datacenter_id integer DEFAULT NULL, layout snowid_layout DEFAULT 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowid_make(timestamptz, integer, integer, integer, snowid_layout) IS
    'the ID with these fields; reserves nothing';


-- Time ranges

CREATE FUNCTION snowid_min(ts timestamptz, layout snowid_layout DEFAULT 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_min(timestamptz, snowid_layout) IS 'the least ID of a time''s tick';

CREATE FUNCTION snowid_max(ts timestamptz, layout snowid_layout DEFAULT 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_max(timestamptz, snowid_layout) IS 'the greatest ID of a time''s tick';

CREATE FUNCTION snowid_internal.range_first(from_ts timestamptz, layout snowid_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_range_first' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.range_first IS 'the lower bound of snowid_between';

CREATE FUNCTION snowid_internal.range_last(
    from_ts timestamptz, to_ts timestamptz, layout snowid_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowid_range_last' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION snowid_internal.range_last IS 'the upper bound of snowid_between';

-- Not STRICT, or the planner could not inline it.
CREATE FUNCTION snowid_between(
    id bigint, from_ts timestamptz, to_ts timestamptz, layout snowid_layout DEFAULT 'default')
    RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= snowid_internal.range_first(from_ts, layout)
       AND id <= snowid_internal.range_last(from_ts, to_ts, layout);
COMMENT ON FUNCTION snowid_between(bigint, timestamptz, timestamptz, snowid_layout) IS
    'whether an ID''s time is in [from_ts, to_ts); uses indexes and prunes partitions';


-- Text and UUID forms

CREATE FUNCTION snowid_to_base32(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_to_base32(bigint) IS 'an ID as 13 characters of Crockford base32';

CREATE FUNCTION snowid_from_base32(encoded text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_from_base32(text) IS 'the ID that Crockford base32 text holds';

CREATE FUNCTION snowid_to_base62(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_to_base62(bigint) IS 'an ID as 11 characters of base62';

CREATE FUNCTION snowid_from_base62(encoded text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_from_base62(text) IS 'the ID that base62 text holds';

CREATE FUNCTION snowid_to_uuid(id bigint, layout snowid_layout DEFAULT 'default') RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_to_uuid(bigint, snowid_layout) IS 'an ID as a version 7 UUID';

CREATE FUNCTION snowid_from_uuid(encoded uuid, layout snowid_layout DEFAULT 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowid_from_uuid(uuid, snowid_layout) IS
    'the ID that a UUID from snowid_to_uuid holds';


-- Backfill (see src/backfill.c)

-- No unique key: rows restored or replicated twice are harmless, and must not conflict.
CREATE TABLE snowid_internal.backfill (
    first_id bigint NOT NULL,
    taken bigint NOT NULL
) USING heap;
CREATE INDEX backfill_index ON snowid_internal.backfill (first_id, taken);
ALTER TABLE snowid_internal.backfill REPLICA IDENTITY FULL;
COMMENT ON TABLE snowid_internal.backfill IS 'the reserved IDs that snowid_at has used';
SELECT pg_catalog.pg_extension_config_dump('snowid_internal.backfill', '');

CREATE FUNCTION snowid_at(ts timestamptz, layout snowid_layout DEFAULT 'default')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 100;
COMMENT ON FUNCTION snowid_at(timestamptz, snowid_layout) IS 'a new ID for a past time';


-- Migration

-- These bodies are text, so that they resolve under their pinned path and not this script's.
CREATE FUNCTION snowid_internal.column_tree(rel regclass, col name)
    RETURNS TABLE (relid oid, attnum smallint)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH RECURSIVE tree (relid) AS (
        SELECT rel::oid
        UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = relid
    )
    SELECT attrelid, attnum FROM tree JOIN pg_attribute ON attrelid = relid AND attname = col;
$$;
COMMENT ON FUNCTION snowid_internal.column_tree IS
    'a column, and its copies in partitions and child tables';

CREATE FUNCTION snowid_internal.narrow_columns(rel regclass, col name)
    RETURNS TABLE (relid regclass, attnum smallint, attname name, atttype regtype, inherited boolean)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    WITH RECURSIVE inheritance AS (
        SELECT inhparent, p.attnum AS parent_attnum, inhrelid, c.attnum AS child_attnum
        FROM pg_inherits
        JOIN pg_attribute p ON p.attrelid = inhparent
        JOIN pg_attribute c ON c.attrelid = inhrelid AND c.attname = p.attname
    ), link (from_relid, from_attnum, to_relid, to_attnum) AS (
        SELECT confrelid, unnest(confkey), conrelid, unnest(conkey)
        FROM pg_constraint WHERE contype = 'f'
        -- Parent and child must agree on the type, so these links go both ways.
        UNION ALL SELECT inhparent, parent_attnum, inhrelid, child_attnum FROM inheritance
        UNION ALL SELECT inhrelid, child_attnum, inhparent, parent_attnum FROM inheritance
    ), reached (attrelid, attnum) AS (
        SELECT attrelid, attnum FROM pg_attribute WHERE attrelid = rel AND attname = col
        UNION
        SELECT to_relid, to_attnum
        FROM reached JOIN link ON from_relid = attrelid AND from_attnum = attnum
    )
    SELECT attrelid, attnum, attname, atttypid, attinhcount > 0
    FROM reached JOIN pg_attribute USING (attrelid, attnum)
    WHERE attlen IN (2, 4);
$$;
COMMENT ON FUNCTION snowid_internal.narrow_columns IS
    'the columns that must become bigint if a key is to hold IDs';

CREATE FUNCTION snowid_internal.obstacles(rel regclass, num smallint)
    RETURNS SETOF text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT CASE WHEN r.rulename = '_RETURN'
                    THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
                WHEN g.adnum <> num
                    THEN pg_describe_object('pg_class'::regclass, g.adrelid, g.adnum)
                ELSE pg_describe_object(classid, objid, objsubid) END
    FROM pg_depend
    LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
    LEFT JOIN pg_attrdef g ON classid = 'pg_attrdef'::regclass AND g.oid = objid
    WHERE refclassid = 'pg_class'::regclass AND refobjid = rel AND refobjsubid = num
      AND (classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_trigger'::regclass,
                       'pg_proc'::regclass, 'pg_publication_rel'::regclass)
           -- A generated column depends through its expression or, in PostgreSQL 14, directly.
           OR g.adnum <> num OR objsubid <> 0);
$$;
COMMENT ON FUNCTION snowid_internal.obstacles IS 'the objects that keep a column''s type from changing';

-- A key in the current tick may lie above our next ID merely because it has
-- another worker ID or came from snowid_at, so use up that tick to get past it.
CREATE FUNCTION snowid_internal.next_past(key bigint, layout snowid_layout)
    RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    WITH RECURSIVE drawn (id) AS (
        SELECT snowid_next(layout)
        UNION ALL
        SELECT snowid_next(layout) FROM drawn
        WHERE key BETWEEN id
                  AND snowid_max(greatest(snowid_time(id, layout), clock_timestamp()), layout)
    )
    SELECT max(id) FROM drawn;
END;
COMMENT ON FUNCTION snowid_internal.next_past IS
    'a new ID, which is greater than the key unless that is in a future tick';

CREATE FUNCTION snowid_internal.lock_own_table(rel regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = rel AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is not a table', rel),
            HINT = 'Only ordinary and partitioned tables can be converted.';
    END IF;
    IF NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = rel) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', rel),
            HINT = 'Use a role that owns the key''s table and every table with a column to widen.';
    END IF;
    EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', rel);
END
$$;
COMMENT ON FUNCTION snowid_internal.lock_own_table IS 'locks a table that the caller may alter';

CREATE FUNCTION snowid_internal.find_key_column(rel regclass, col name) RETURNS name
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    key record;
BEGIN
    -- A domain has its base type's output function.
    SELECT attname, attinhcount, atttypid::regtype AS type, count(*) OVER () AS matches,
           typoutput IN ('int2out'::regproc, 'int4out'::regproc, 'int8out'::regproc) AS is_integer
    INTO key
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = rel AND attnum > 0
      AND lower(btrim(attname, ' "')) = lower(btrim(col, ' "'))
    ORDER BY attname = col DESC;

    IF NOT FOUND THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', col, rel),
            HINT = 'Give the name of the key''s column.';
    ELSIF key.matches > 1 AND key.attname <> col THEN
        RAISE ambiguous_column USING
            MESSAGE = format('several columns of table %s are named like "%s"', rel, col),
            HINT = 'Give the name as it is stored, in its letter case and without quotes.';
    ELSIF NOT key.is_integer THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column "%s" of table %s is of type %s', col, rel, key.type),
            HINT = 'Only smallint, integer and bigint columns can be converted.';
    ELSIF key.attinhcount > 0 THEN
        RAISE invalid_table_definition USING
            MESSAGE = format('column "%s" of table %s is inherited', col, rel),
            HINT = 'Convert the topmost parent, which converts its partitions and children too.';
    END IF;
    RETURN key.attname;
END
$$;
COMMENT ON FUNCTION snowid_internal.find_key_column IS
    'the stored name of a column, unless that cannot be converted';

CREATE FUNCTION snowid_internal.check_key_values(rel regclass, col name, layout snowid_layout)
    RETURNS void
    -- With row_security off, a policy that could hide a key is an error.
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    greatest_key bigint;
    next_id bigint;
BEGIN
    EXECUTE format('SELECT max(%I) FROM %s', col, rel) INTO greatest_key;
    next_id := snowid_internal.next_past(greatest_key, layout);
    IF greatest_key >= next_id THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('column "%s" of table %s has keys above the next ID', col, rel),
            DETAIL = format('The greatest key is %s, and the next ID in layout "%s" is %s.',
                            greatest_key, layout, next_id),
            HINT = 'Choose a layout with an earlier epoch or more bits below the time.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.check_key_values IS 'refuses keys that a new ID could repeat';

-- ALTER TABLE would find most of this too, but only after rewriting earlier tables.
CREATE FUNCTION snowid_internal.prepare_to_widen(rel regclass, col name) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    c record;
    refusal text;
    obstacles text;
BEGIN
    FOR c IN SELECT * FROM snowid_internal.narrow_columns(rel, col) ORDER BY inherited, relid, attnum
    LOOP
        IF NOT c.inherited THEN
            PERFORM snowid_internal.lock_own_table(c.relid);
        END IF;
        refusal := format('cannot widen column "%s" of table %s', c.attname, c.relid);

        IF c.atttype NOT IN ('smallint'::regtype, 'integer'::regtype) THEN
            RAISE feature_not_supported USING
                MESSAGE = refusal,
                DETAIL = format('It would lose its type %s, and that type''s constraints.', c.atttype),
                HINT = 'Change the column to bigint, or to a domain over bigint, first.';
        END IF;
        IF EXISTS (SELECT FROM pg_partitioned_table
                   WHERE partrelid = c.relid AND c.attnum = ANY (partattrs)) THEN
            RAISE feature_not_supported USING
                MESSAGE = refusal,
                DETAIL = 'It is part of the partition key.',
                HINT = 'Move the rows to a partitioned table in which the column is bigint first.';
        END IF;

        SELECT string_agg(DISTINCT o, ', ' ORDER BY o) INTO obstacles
        FROM snowid_internal.obstacles(c.relid, c.attnum) o;
        IF obstacles IS NOT NULL THEN
            RAISE dependent_objects_still_exist USING
                MESSAGE = refusal,
                DETAIL = format('It is used by %s.', obstacles),
                HINT = 'In one transaction, drop what uses the column, convert, and create it again.';
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.prepare_to_widen IS
    'locks the tables with columns to widen, and refuses if anything is in the way';

CREATE FUNCTION snowid_internal.widen(rel regclass, col name) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    t record;
BEGIN
    -- One statement a table, so one rewrite.  Inherited columns follow their parents.
    FOR t IN
        SELECT relid, string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS columns,
               string_agg(format('ALTER %I TYPE bigint', attname), ', ' ORDER BY attnum) AS changes
        FROM snowid_internal.narrow_columns(rel, col)
        WHERE NOT inherited
        GROUP BY relid ORDER BY relid
    LOOP
        RAISE NOTICE 'widening % (%) to bigint', t.relid, t.columns;
        EXECUTE format('ALTER TABLE %s %s', t.relid, t.changes);
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.widen IS 'makes a key, and all that refers to it, bigint';

CREATE FUNCTION snowid_internal.drop_if_orphaned(seq regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    seq_name text := seq;
BEGIN
    IF EXISTS (SELECT FROM pg_depend
               WHERE classid = 'pg_class'::regclass AND objid = seq AND deptype = 'a') THEN
        RAISE NOTICE 'keeping sequence %, which another column owns', seq_name;
    ELSE
        EXECUTE format('DROP SEQUENCE %s', seq_name);
        RAISE NOTICE 'dropping sequence %', seq_name;
    END IF;
EXCEPTION
    WHEN dependent_objects_still_exist THEN
        RAISE NOTICE 'keeping sequence %, which is still in use', seq_name;
    WHEN insufficient_privilege THEN
        RAISE NOTICE 'keeping sequence %, which another role owns', seq_name;
END
$$;
COMMENT ON FUNCTION snowid_internal.drop_if_orphaned IS 'drops a sequence that nothing owns or uses';

CREATE FUNCTION snowid_internal.replace_default(rel regclass, col name, expression text)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    owned record;
    sequences regclass[] := ARRAY(
        SELECT seqrelid
        FROM snowid_internal.column_tree(rel, col)
        JOIN pg_attrdef d ON adrelid = relid AND adnum = attnum
        JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
        JOIN pg_sequence ON refclassid = 'pg_class'::regclass AND refobjid = seqrelid);
BEGIN
    FOR owned IN
        SELECT relid::regclass, seqrelid::regclass, deptype = 'i' AS is_identity
        FROM snowid_internal.column_tree(rel, col)
        JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = relid AND refobjsubid = attnum
        JOIN pg_sequence ON classid = 'pg_class'::regclass AND objid = seqrelid
    LOOP
        IF owned.is_identity THEN
            RAISE NOTICE 'dropping the identity of % (%)', owned.relid, quote_ident(col);
            EXECUTE format('ALTER TABLE %s ALTER %I DROP IDENTITY', owned.relid, col);
        ELSE
            -- Even if it stays, pg_get_serial_sequence must not lead tools to it.
            EXECUTE format('ALTER SEQUENCE %s OWNED BY NONE', owned.seqrelid);
            sequences := sequences || owned.seqrelid;
        END IF;
    END LOOP;

    RAISE NOTICE 'setting the default of % (%) to %', rel, quote_ident(col), expression;
    EXECUTE format('ALTER TABLE %s ALTER %I SET DEFAULT %s', rel, col, expression);

    PERFORM snowid_internal.drop_if_orphaned(seqrelid)
    FROM pg_sequence WHERE seqrelid = ANY (sequences) ORDER BY seqrelid;
END
$$;
COMMENT ON FUNCTION snowid_internal.replace_default IS
    'gives a column a new default in place of its old one, its identity and its sequences';

CREATE FUNCTION snowid_convert(
    table_name regclass, column_name name, layout snowid_layout DEFAULT 'default')
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    -- Spelled as pg_get_expr spells it.
    new_default text := format('%ssnowid_next(%s)',
        (SELECT nullif(extnamespace::regnamespace::text, 'pg_catalog') || '.'
         FROM pg_extension WHERE extname = 'snowid'),
        CASE WHEN layout::text <> 'default' THEN format('%L::%s', layout, pg_typeof(layout)) END);
BEGIN
    IF num_nulls(table_name, column_name, layout) > 0 THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'the table, column and layout must not be null',
            HINT = 'Leave the layout out to get the default one.';
    END IF;
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot convert a column at this isolation level',
            DETAIL = 'The transaction''s snapshot could hide newer keys and foreign keys.',
            HINT = 'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;

    PERFORM snowid_internal.lock_own_table(table_name);
    column_name := snowid_internal.find_key_column(table_name, column_name);
    PERFORM snowid_internal.prepare_to_widen(table_name, column_name);

    -- A converted column may rightly hold keys from a server whose clock is ahead.
    IF (SELECT every(pg_get_expr(adbin, adrelid) IS NOT DISTINCT FROM new_default)
        FROM snowid_internal.column_tree(table_name, column_name)
        LEFT JOIN pg_attrdef ON adrelid = relid AND adnum = attnum) THEN
        RAISE NOTICE 'the default of % (%) is already %',
            table_name, quote_ident(column_name), new_default;
    ELSE
        PERFORM snowid_internal.check_key_values(table_name, column_name, layout);
        PERFORM snowid_internal.replace_default(table_name, column_name, new_default);
    END IF;
    PERFORM snowid_internal.widen(table_name, column_name);
END
$$;
COMMENT ON FUNCTION snowid_convert(regclass, name, snowid_layout) IS
    'makes an integer key take new values from snowid_next, widening it and all that refers to it';

-- Nothing from here on names the target schema's objects.
SET LOCAL search_path = pg_catalog, pg_temp;


-- The registry of worker IDs
--
-- One rule makes it safe, whatever the clocks say: a worker ID's next holder
-- gets only ID times from the last holder's ids_until on.  The registry's clock
-- decides only when a lease may be taken from a holder that has gone quiet.

CREATE SCHEMA snowid_registry;
COMMENT ON SCHEMA snowid_registry IS 'leases of worker IDs, for other servers and applications';

-- A free ID keeps its row, for ids_until.  A reserved one never expires.
CREATE TABLE snowid_internal.leases (
    worker_id integer PRIMARY KEY CHECK (worker_id >= 0),
    holder text,
    address inet,
    token_hash bytea UNIQUE, -- hashed, because every role may read this table
    ids_from timestamptz NOT NULL,
    ids_until timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
COMMENT ON TABLE snowid_internal.leases IS 'every worker ID that this registry has handed out';
SELECT pg_catalog.pg_extension_config_dump('snowid_internal.leases', '');

CREATE VIEW snowid_registry.leases AS
    SELECT worker_id, holder, address, expires_at = 'infinity' AS reserved,
           ids_from, ids_until, expires_at
    FROM snowid_internal.leases
    WHERE expires_at > clock_timestamp();
COMMENT ON VIEW snowid_registry.leases IS 'who holds which worker ID, and until when';

CREATE TYPE snowid_registry.lease AS (
    worker_id integer, token uuid, ids_from timestamptz, ids_until timestamptz,
    expires_at timestamptz);
COMMENT ON TYPE snowid_registry.lease IS
    'the right to use a worker ID for IDs with times in [ids_from, ids_until)';

CREATE FUNCTION snowid_internal.token_hash(token uuid) RETURNS bytea
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN sha256(uuid_send(token));
COMMENT ON FUNCTION snowid_internal.token_hash IS 'a lease''s token as the registry stores it';

CREATE FUNCTION snowid_internal.max_holder_lead() RETURNS interval
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN interval '1 hour';
COMMENT ON FUNCTION snowid_internal.max_holder_lead IS
    'how far a holder''s clock may be ahead of the registry''s';

CREATE FUNCTION snowid_internal.commit_durably() RETURNS text
    LANGUAGE sql
    RETURN CASE WHEN current_setting('synchronous_commit') IN ('off', 'local', 'remote_write')
                THEN set_config('synchronous_commit', 'on', true) END;
COMMENT ON FUNCTION snowid_internal.commit_durably IS
    'makes this transaction wait for its WAL, since a forgotten lease could be granted twice';

CREATE FUNCTION snowid_registry.renew(
    token uuid, duration interval DEFAULT '1 minute', ids_until timestamptz DEFAULT NULL)
    RETURNS snowid_registry.lease
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $$
DECLARE
    clock timestamptz := clock_timestamp();
    wanted timestamptz := coalesce(renew.ids_until, clock + duration);
    lease snowid_registry.lease;
BEGIN
    -- Intervals compare as if a year had 360 days, so compare the times.
    IF (clock + duration > clock AND clock + duration <= clock + '48 hours') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('a lease cannot last %L', duration),
            HINT = 'Ask for a positive duration of at most 2 days.';
    END IF;
    IF wanted > clock + duration + snowid_internal.max_holder_lead() THEN
        RAISE datetime_field_overflow USING
            MESSAGE = 'the holder''s ID time is more than an hour ahead of the registry''s clock',
            HINT = 'Correct whichever clock is wrong.';
    END IF;

    PERFORM snowid_internal.commit_durably();

    -- A holder whose clock is behind starts at ids_from, and needs room from there.
    UPDATE snowid_internal.leases l
    SET expires_at = clock + duration,
        ids_until = date_trunc('milliseconds', greatest(
            l.ids_until, wanted, least(l.ids_from, clock) + duration,
            l.ids_from + interval '10 ms'), 'UTC')
    WHERE l.token_hash = snowid_internal.token_hash(token)
    RETURNING l.worker_id, token, l.ids_from, l.ids_until, l.expires_at INTO lease;

    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'no lease has this token',
            DETAIL = 'It was released, or expired and went to another holder.',
            HINT = 'Claim a new lease.';
    END IF;
    RETURN lease;
END
$$;
COMMENT ON FUNCTION snowid_registry.renew IS 'extends a lease';

CREATE FUNCTION snowid_internal.choose_worker_id(
    claimant text, min_worker_id integer, max_worker_id integer, claimant_time timestamptz,
    restarted boolean)
    RETURNS integer LANGUAGE sql
BEGIN ATOMIC
    WITH known AS (
        SELECT l.worker_id, l.ids_until, l.expires_at <= clock_timestamp() AS free,
               restarted AND l.holder = claimant
                   AND l.address IS NOT DISTINCT FROM inet_client_addr()
                   AND l.expires_at > clock_timestamp() AND l.token_hash IS NOT NULL AS abandoned
        FROM snowid_internal.leases l
        WHERE l.worker_id BETWEEN min_worker_id AND max_worker_id
    ), unused AS (
        SELECT min_worker_id AS worker_id
        UNION SELECT worker_id + 1 FROM known WHERE worker_id < max_worker_id
        EXCEPT SELECT worker_id FROM known
    ), ready AS (
        SELECT worker_id FROM unused
        UNION ALL
        SELECT worker_id FROM known WHERE free AND ids_until <= claimant_time + interval '1 s'
    )
    SELECT coalesce(
        -- Taking over an abandoned lease means starting ahead of the clock, so one
        -- crash gets a fresh ID.  A loop of them must make do with two.
        (SELECT worker_id FROM known
         WHERE abandoned AND (SELECT count(*) FROM known WHERE abandoned) >= 2
         ORDER BY ids_until LIMIT 1),
        (SELECT min(worker_id) FROM ready),
        (SELECT worker_id FROM known WHERE free OR abandoned ORDER BY ids_until LIMIT 1));
END;
COMMENT ON FUNCTION snowid_internal.choose_worker_id IS 'the worker ID that a claim should get';

CREATE FUNCTION snowid_registry.claim(
    holder text, duration interval DEFAULT '1 minute',
    min_worker_id integer DEFAULT 0, max_worker_id integer DEFAULT 1023,
    token uuid DEFAULT gen_random_uuid(), ids_until timestamptz DEFAULT NULL,
    restarted boolean DEFAULT false)
    RETURNS snowid_registry.lease
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $$
DECLARE
    hash bytea := snowid_internal.token_hash(token);
    chosen integer;
BEGIN
    IF holder IS NULL OR token IS NULL
       OR (min_worker_id BETWEEN 0 AND max_worker_id) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'a claim needs a holder, a token and a range of worker IDs',
            HINT = 'Pass no NULL for them, and keep 0 <= min_worker_id <= max_worker_id.';
    END IF;

    -- Repeating a claim renews it, so a lost reply costs nothing.
    WHILE NOT EXISTS (SELECT FROM snowid_internal.leases WHERE token_hash = hash) LOOP
        -- This keeps out other claims only: a renewal or reservation may still get there first.
        LOCK snowid_internal.leases IN SHARE UPDATE EXCLUSIVE MODE;
        chosen := snowid_internal.choose_worker_id(
            holder, min_worker_id, max_worker_id,
            greatest(clock_timestamp(), claim.ids_until - duration), restarted);
        IF chosen IS NULL THEN
            RAISE configuration_limit_exceeded USING
                MESSAGE = format('no worker ID from %s to %s is free', min_worker_id, max_worker_id),
                HINT = 'Widen the range, or see who holds them in snowid_registry.leases.';
        END IF;

        INSERT INTO snowid_internal.leases AS l
        VALUES (chosen, holder, inet_client_addr(), hash, 'epoch', 'epoch', '-infinity')
        ON CONFLICT (worker_id) DO UPDATE
        SET holder = excluded.holder, address = excluded.address,
            token_hash = excluded.token_hash, ids_from = l.ids_until
        WHERE l.expires_at <= clock_timestamp()
           OR (restarted AND l.holder = excluded.holder AND l.token_hash IS NOT NULL);
    END LOOP;
    RETURN snowid_registry.renew(token, duration, ids_until);
END
$$;
COMMENT ON FUNCTION snowid_registry.claim IS 'leases the lowest free worker ID in a range';

CREATE FUNCTION snowid_registry.release(token uuid, used_until timestamptz DEFAULT NULL)
    RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    UPDATE snowid_internal.leases
    SET holder = NULL, address = NULL, token_hash = NULL, expires_at = '-infinity',
        ids_until = greatest(ids_from, least(
            ids_until, date_trunc('milliseconds', used_until + interval '999 us', 'UTC')))
    WHERE token_hash = snowid_internal.token_hash(token);
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION snowid_registry.release IS
    'ends a lease, giving back ID times from used_until on; false if there was none';

CREATE FUNCTION snowid_registry.reserve(worker_id integer, holder text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF (worker_id >= 0 AND holder IS NOT NULL) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'a reservation needs a worker ID and a holder',
            HINT = 'Pass a worker ID of 0 or more, and a name.';
    END IF;
    PERFORM snowid_internal.commit_durably();

    -- A configured server knows nothing of ranges, so the last one must be over.
    INSERT INTO snowid_internal.leases AS l
    VALUES (worker_id, holder, NULL, NULL, 'epoch', 'infinity', 'infinity')
    ON CONFLICT ON CONSTRAINT leases_pkey DO UPDATE
    SET holder = excluded.holder, address = NULL, token_hash = NULL,
        ids_until = 'infinity', expires_at = 'infinity'
    WHERE greatest(l.expires_at, l.ids_until) <= clock_timestamp()
       OR (l.expires_at = 'infinity' AND l.holder = excluded.holder);

    IF NOT FOUND THEN
        RAISE object_in_use USING
            MESSAGE = format('worker ID %s is in use', worker_id),
            HINT = 'Choose another, or wait until its ids_until in snowid_internal.leases has passed.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_registry.reserve IS 'keeps a configured worker ID from being leased';

CREATE FUNCTION snowid_registry.unreserve(worker_id integer) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    -- We do not know how far its server got, so assume the most we would grant.
    UPDATE snowid_internal.leases l
    SET holder = NULL, expires_at = '-infinity',
        ids_until = date_trunc('second', clock_timestamp() + snowid_internal.max_holder_lead())
    WHERE l.worker_id = unreserve.worker_id AND l.expires_at = 'infinity';
    RETURN FOUND;
END
$$;
COMMENT ON FUNCTION snowid_registry.unreserve IS
    'returns a reserved worker ID to the pool; false if it was not reserved';


-- Privileges

-- ALTER DEFAULT PRIVILEGES may have granted more than we mean to.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_default_acl d, aclexplode(d.defaclacl) a
        WHERE d.defaclnamespace = 0 AND pg_get_userbyid(a.grantee) <> current_user
    LOOP
        EXECUTE format(
            'REVOKE ALL ON SCHEMA %1$s FROM %2$s;
             REVOKE ALL ON ALL TABLES IN SCHEMA %1$s FROM %2$s;
             REVOKE ALL ON ALL SEQUENCES IN SCHEMA %1$s FROM %2$s;
             REVOKE ALL ON ALL FUNCTIONS IN SCHEMA %1$s FROM %2$s',
            'snowid_internal, snowid_registry', grantee);
    END LOOP;
END
$$;

-- Every role may read the state, so that it can run pg_dump.
GRANT USAGE ON SCHEMA snowid_internal TO PUBLIC;
GRANT SELECT ON ALL TABLES IN SCHEMA snowid_internal TO PUBLIC;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA snowid_internal TO PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA snowid_internal TO PUBLIC;
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA snowid_registry FROM PUBLIC;
