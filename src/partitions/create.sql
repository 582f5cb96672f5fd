-- Making one partition.

CREATE OR REPLACE FUNCTION snowid_internal.unused_name(parent regclass, label text) RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    stem text;
    schema regnamespace;
    suffix text := '_' || label;
    attempt integer := 1;
    candidate text;
BEGIN
    SELECT relname, relnamespace INTO stem, schema FROM pg_class WHERE oid = parent;
    LOOP
        -- PostgreSQL would cut a long name at the end, where the time is.
        WHILE (stem || suffix)::name::text <> stem || suffix LOOP
            stem := left(stem, -1);
        END LOOP;
        candidate := format('%s.%I', schema, stem || suffix);
        EXIT WHEN to_regclass(candidate) IS NULL AND to_regtype(candidate) IS NULL;
        attempt := attempt + 1;
        suffix := format('_%s_v%s', label, attempt);
    END LOOP;
    RETURN candidate;
END
$$;
COMMENT ON FUNCTION snowid_internal.unused_name IS 'a qualified name for a new table beside its parent';

-- A query that names a partition meets none of its parent's checks, and ALTER DEFAULT
-- PRIVILEGES may have opened it to roles that the parent keeps out.
CREATE OR REPLACE FUNCTION snowid_internal.guard_like_parent(partition regclass, parent regclass)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    model record;
    extra record;
BEGIN
    SELECT relowner, relacl, relrowsecurity INTO model FROM pg_class WHERE oid = parent;
    EXECUTE format('ALTER TABLE %s OWNER TO %s', partition, model.relowner::regrole);
    IF model.relrowsecurity THEN
        EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', partition);
    END IF;
    FOR extra IN
        SELECT grantee, privilege_type FROM pg_class, aclexplode(relacl)
        WHERE oid = partition AND grantee <> relowner
        EXCEPT SELECT grantee, privilege_type FROM aclexplode(model.relacl)
    LOOP
        EXECUTE format('REVOKE %s ON %s FROM %s', extra.privilege_type, partition,
                       coalesce(nullif(extra.grantee, 0)::regrole::text, 'PUBLIC'));
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowid_internal.guard_like_parent IS
    'gives a new partition its parent''s owner, and no more access than the parent allows';

-- PostgreSQL does not pass it on, and without one a published partition refuses updates.
CREATE OR REPLACE FUNCTION snowid_internal.copy_replica_identity(partition regclass, parent regclass)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    identity text := (
        SELECT CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' WHEN 'i' THEN (
            SELECT format('USING INDEX %I', relname)
            FROM pg_index own
            JOIN pg_inherits ON inhrelid = own.indexrelid
            JOIN pg_index model ON model.indexrelid = inhparent
            JOIN pg_class c ON c.oid = own.indexrelid
            WHERE own.indrelid = partition AND model.indisreplident) END
        FROM pg_class WHERE oid = parent);
BEGIN
    IF identity IS NOT NULL THEN
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY %s', partition, identity);
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.copy_replica_identity IS 'gives a new partition its parent''s replica identity';

-- Unlike CREATE TABLE ... PARTITION OF, attaching lets queries on the parent go on.
CREATE OR REPLACE FUNCTION snowid_internal.attach_new(parent regclass, partition text, keys int8range)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    EXECUTE (
        SELECT format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS'
                      ' INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)', partition, parent)
               || concat(' USING ' || quote_ident(amname), ' TABLESPACE ' || quote_ident(spcname))
        FROM pg_class c
        LEFT JOIN pg_am a ON a.oid = relam
        LEFT JOIN pg_tablespace t ON t.oid = reltablespace
        WHERE c.oid = parent);
    EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)',
                   parent, partition, lower(keys), coalesce(upper(keys)::text, 'MAXVALUE'));
    PERFORM snowid_internal.copy_replica_identity(partition::regclass, parent);
    PERFORM snowid_internal.guard_like_parent(partition::regclass, parent);
END
$$;
COMMENT ON FUNCTION snowid_internal.attach_new IS 'adds an empty partition';

CREATE OR REPLACE FUNCTION snowid_internal.create_partition(
    parent regclass, partition text, keys int8range, has_begun boolean, OUT action text, OUT detail text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    fallback regclass := snowid_internal.default_partition(parent);
    moved bigint;
BEGIN
    action := 'created';

    -- An insert that waited for the default partition alone would fail if its row now belonged here.
    IF fallback IS NOT NULL AND has_begun THEN
        EXECUTE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', parent);
    END IF;
    BEGIN
        PERFORM snowid_internal.attach_new(parent, partition, keys);
        RETURN;
    EXCEPTION WHEN check_violation THEN
        -- The default partition holds some of the keys.
    END;

    BEGIN
        moved := snowid_internal.attach_with_rows(parent, partition, keys);
        detail := format('moved %s %s from %s', moved, CASE moved WHEN 1 THEN 'row' ELSE 'rows' END, fallback);
    EXCEPTION
        WHEN lock_not_available THEN
            RAISE;
        WHEN integrity_constraint_violation OR insufficient_privilege OR object_not_in_prerequisite_state THEN
            action := 'skipped';
            detail := format('its rows stay in %s: %s', fallback, SQLERRM);
    END;
END
$$;
COMMENT ON FUNCTION snowid_internal.create_partition IS 'adds a partition, with the rows that belong in it';
