-- Moving rows from the default partition to a new one.
--
-- A move is a DELETE and an INSERT, which nothing in the database may take for a
-- change: no trigger or rule fires, no foreign key acts, and no policy hides a row.

CREATE OR REPLACE FUNCTION snowid_internal.in_keys(col name, keys int8range) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT format('%I BETWEEN %s AND %s', col, lower(keys), coalesce(upper(keys) - 1, 9223372036854775807));
$$;
COMMENT ON FUNCTION snowid_internal.in_keys IS 'the condition that a column is in a range';

CREATE OR REPLACE FUNCTION snowid_internal.suspend_reactions(rel regclass) RETURNS text[]
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    change record;
    resume text[] := '{}';
BEGIN
    FOR change IN
        WITH reaction (relid, object, state) AS (
            -- Users' triggers on INSERT (4) or DELETE (8).  PostgreSQL 14 calls a partition's copies internal.
            SELECT tgrelid, format('TRIGGER %I', tgname), tgenabled
            FROM pg_trigger LEFT JOIN pg_constraint c ON c.oid = tgconstraint
            WHERE tgtype & (4 | 8) <> 0 AND coalesce(contype, 't') = 't'
            UNION ALL SELECT ev_class, format('RULE %I', rulename), ev_enabled FROM pg_rewrite
        ), switch (relid, turn_off, turn_on) AS (
            SELECT relid, 'DISABLE ' || object,
                   concat('ENABLE ', CASE state WHEN 'A' THEN 'ALWAYS ' WHEN 'R' THEN 'REPLICA ' END, object)
            FROM reaction WHERE state <> 'D'
            UNION ALL
            SELECT oid, 'NO FORCE ROW LEVEL SECURITY', 'FORCE ROW LEVEL SECURITY'
            FROM pg_class WHERE relforcerowsecurity
        )
        SELECT format('ALTER TABLE ONLY %s ', relid::regclass) AS alter_table, turn_off, turn_on
        FROM switch JOIN pg_partition_tree(rel) USING (relid) ORDER BY level
    LOOP
        EXECUTE change.alter_table || change.turn_off;
        resume := resume || (change.alter_table || change.turn_on);
    END LOOP;
    RETURN resume;
END
$$;
COMMENT ON FUNCTION snowid_internal.suspend_reactions IS
    'turns off a partition''s triggers, rules and forced policies, and returns the SQL that restores them';

-- A foreign key to the parent includes the partition key, so the referring table alone can tell.
CREATE OR REPLACE FUNCTION snowid_internal.referring_key(parent regclass, keys int8range) RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    key name := snowid_internal.partition_key(parent);
    link record;
    refers boolean;
BEGIN
    FOR link IN
        SELECT conname, conrelid::regclass AS rel, referring.attname, conrelid = parent AS is_own
        FROM pg_constraint
        JOIN pg_attribute referenced ON referenced.attrelid = confrelid AND referenced.attname = key
        JOIN pg_attribute referring ON referring.attrelid = conrelid
            AND referring.attnum = conkey[array_position(confkey, referenced.attnum)]
        WHERE contype = 'f' AND conparentid = 0 AND confrelid IN (SELECT pg_partition_ancestors(parent))
        ORDER BY conname
    LOOP
        EXECUTE format('SELECT EXISTS (SELECT 1 FROM %s WHERE %s AND NOT %s)',
                       link.rel, snowid_internal.in_keys(link.attname, keys),
                       CASE WHEN link.is_own THEN snowid_internal.in_keys(key, keys) ELSE 'false' END)
        INTO refers;
        IF refers THEN
            RETURN format('foreign key "%s" of table %s', link.conname, link.rel);
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowid_internal.referring_key IS 'a foreign key through which other rows refer to a range of keys';

CREATE OR REPLACE FUNCTION snowid_internal.check_movable(fallback regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    tree regclass[] := ARRAY(SELECT relid FROM pg_partition_tree(fallback));
    family text[] := tree || ARRAY(SELECT pg_partition_ancestors(fallback));
    obstacle text;
BEGIN
    SELECT format('foreign key "%s" refers to the partition itself', conname)
    FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND confrelid = ANY (tree)
    UNION ALL
    SELECT format('publication "%s" would send only half of the move', pubname)
    FROM pg_publication p
    WHERE p.oid IN (SELECT prpubid FROM pg_publication_rel WHERE prrelid = ANY (tree))
       OR pubinsert <> pubdelete
          AND EXISTS (SELECT FROM pg_publication_tables t
                      WHERE t.pubname = p.pubname AND format('%I.%I', schemaname, tablename) = ANY (family))
    INTO obstacle;

    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = obstacle;
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.check_movable IS 'refuses a move that something would take for a loss';

-- Only the role "replica" silences a foreign key, short of dropping it and checking all its rows again.
CREATE OR REPLACE FUNCTION snowid_internal.suspend_foreign_keys(referring_key text) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    SET LOCAL session_replication_role = replica;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE insufficient_privilege USING MESSAGE = format(
        '%s refers to them, and %s may not set session_replication_role', referring_key, current_user);
END
$$;
COMMENT ON FUNCTION snowid_internal.suspend_foreign_keys IS 'keeps foreign keys from acting on a DELETE';

CREATE OR REPLACE FUNCTION snowid_internal.attach_with_rows(parent regclass, partition text, keys int8range)
    RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    fallback regclass := snowid_internal.default_partition(parent);
    holding text := snowid_internal.unused_name(parent, 'moving');
    replication_role text := current_setting('session_replication_role');
    columns text;
    referring_key text;
    resume text[];
    statement text;
    moved bigint;
BEGIN
    -- With the parent locked, no query has a plan for the old partitions, and no row gains a reference.
    EXECUTE format('LOCK TABLE ONLY %s, %s IN ACCESS EXCLUSIVE MODE', parent, fallback);
    PERFORM snowid_internal.check_movable(fallback);
    SELECT string_agg(quote_ident(attname), ', ') INTO columns
    FROM pg_attribute WHERE attrelid = parent AND attnum > 0 AND NOT attisdropped AND attgenerated = '';

    -- A table with checks pending cannot be altered.
    SET CONSTRAINTS ALL IMMEDIATE;
    resume := snowid_internal.suspend_reactions(fallback);
    referring_key := snowid_internal.referring_key(parent, keys);
    IF referring_key IS NOT NULL THEN
        PERFORM snowid_internal.suspend_foreign_keys(referring_key);
    END IF;

    -- The rows wait in a table that no publication covers, and enter the partition once it is
    -- attached, so that a subscriber gets them back.
    EXECUTE format('CREATE %s TABLE %s AS WITH gone AS (DELETE FROM %s WHERE %s RETURNING %s) TABLE gone',
                   (SELECT CASE relpersistence WHEN 't' THEN 'TEMP' ELSE 'UNLOGGED' END
                    FROM pg_class WHERE oid = parent),
                   holding, fallback, snowid_internal.in_keys(snowid_internal.partition_key(parent), keys), columns);
    IF referring_key IS NOT NULL THEN
        PERFORM set_config('session_replication_role', replication_role, true);

        -- Citus's shards do not get the setting.
        IF snowid_internal.referring_key(parent, keys) IS DISTINCT FROM referring_key THEN
            RAISE foreign_key_violation USING MESSAGE = referring_key || ' would act on the move';
        END IF;
    END IF;

    PERFORM snowid_internal.attach_new(parent, partition, keys);
    resume := resume || snowid_internal.suspend_reactions(partition::regclass);
    EXECUTE format('INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE TABLE %s', partition, columns, holding);
    GET DIAGNOSTICS moved = ROW_COUNT;
    EXECUTE format('DROP TABLE %s', holding);
    FOREACH statement IN ARRAY resume LOOP
        EXECUTE statement;
    END LOOP;
    RETURN moved;
END
$$;
COMMENT ON FUNCTION snowid_internal.attach_with_rows IS
    'adds a partition, and moves its rows out of the default one';
