-- Tables whose rows are for the database's owner alone.
--
-- pg_dump reads them as whichever role dumps, so they are open to all while they are empty.  The
-- transaction that adds the first row closes them as it commits.

CREATE FUNCTION snowid_internal.close_to_public(rel regclass) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF has_table_privilege('public', rel, 'SELECT') THEN
        -- Two REVOKEs at once would fail.  No reader or writer waits for this lock.
        EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', rel);
        EXECUTE format('REVOKE SELECT ON %s FROM PUBLIC', rel);
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.close_to_public IS 'takes away every role''s right to read a table';
CALL snowid_internal.initial_privileges('snowid_internal.close_to_public'::regproc);

CREATE FUNCTION snowid_internal.on_private_row() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    PERFORM snowid_internal.close_to_public(TG_RELID);
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowid_internal.on_private_row IS 'closes a table that has got a row';
CALL snowid_internal.initial_privileges('snowid_internal.on_private_row'::regproc);

-- script_end.sql drops this.  The trigger also fires for a restore, and on a subscriber.
CREATE PROCEDURE snowid_internal.keep_rows_private(rel regclass)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    has_rows boolean;
BEGIN
    EXECUTE format($f$
        GRANT SELECT ON %1$s TO pg_database_owner WITH GRANT OPTION;
        CREATE CONSTRAINT TRIGGER close_to_public AFTER INSERT ON %1$s INITIALLY DEFERRED FOR EACH ROW
            WHEN (has_table_privilege('public', %1$L::regclass, 'SELECT'))
            EXECUTE FUNCTION snowid_internal.on_private_row();
        ALTER TABLE %1$s ENABLE ALWAYS TRIGGER close_to_public;
        SELECT EXISTS (TABLE %1$s)$f$, rel) INTO has_rows;
    IF has_rows THEN
        PERFORM snowid_internal.close_to_public(rel);
    END IF;
END
$$;
