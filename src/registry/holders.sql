-- The holders' names and addresses, which are not for every role to see.
--
-- pg_dump locks and reads the table of leases as whichever role dumps, so that
-- table must be open to all: with privileges on columns or row-level security,
-- an ordinary role could dump no database that has snowid.  The names are kept
-- apart, then.  A dump puts them back in their leases' rows, as 1.0 had them,
-- and a restore takes them out again.

CREATE TABLE IF NOT EXISTS snowid_internal.holders (
    worker_id integer PRIMARY KEY,
    holder text NOT NULL,
    address inet
);
COMMENT ON TABLE snowid_internal.holders IS 'who last held each worker ID';
CALL snowid_internal.initial_privileges('snowid_internal.holders'::regclass);
CALL snowid_internal.grant_to_owner('SELECT, DELETE, TRUNCATE', 'snowid_internal.holders'::regclass);

CREATE OR REPLACE FUNCTION snowid_internal.record_holder(worker_id integer, holder text, address inet)
    RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp
AS $$
    INSERT INTO snowid_internal.holders AS h VALUES ($1, $2, $3)
    ON CONFLICT (worker_id) DO UPDATE SET holder = excluded.holder, address = excluded.address;
$$;
COMMENT ON FUNCTION snowid_internal.record_holder IS 'notes who has taken a worker ID';
CALL snowid_internal.initial_privileges('snowid_internal.record_holder'::regproc);

CREATE OR REPLACE FUNCTION snowid_internal.hide_holder() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF NEW.holder IS NOT NULL THEN
        PERFORM snowid_internal.record_holder(NEW.worker_id, NEW.holder, NEW.address);
    END IF;
    NEW.holder := NULL;
    NEW.address := NULL;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION snowid_internal.hide_holder IS 'moves a name and address out of a lease''s row';
CALL snowid_internal.initial_privileges('snowid_internal.hide_holder'::regproc);

CREATE OR REPLACE TRIGGER hide_holder BEFORE INSERT OR UPDATE OF holder ON snowid_internal.leases
    FOR EACH ROW EXECUTE FUNCTION snowid_internal.hide_holder();

-- After an upgrade, this moves the names that 1.0 wrote.
UPDATE snowid_internal.leases SET holder = holder WHERE holder IS NOT NULL;

CREATE OR REPLACE FUNCTION snowid_internal.leases_to_dump() RETURNS SETOF snowid_internal.leases
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF has_table_privilege('snowid_internal.holders', 'SELECT') THEN
        RETURN QUERY
            SELECT worker_id, coalesce(l.holder, h.holder), coalesce(l.address, h.address),
                   token_hash, ids_from, ids_until, expires_at
            FROM snowid_internal.leases l LEFT JOIN snowid_internal.holders h USING (worker_id);
        RETURN;
    END IF;

    RETURN QUERY TABLE snowid_internal.leases;
    IF FOUND THEN
        RAISE WARNING 'snowid''s leases are dumped without their holders'' names and addresses'
            USING HINT = 'To keep those too, dump as the database''s owner or a superuser.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowid_internal.leases_to_dump IS 'every lease, with its holder if the caller may know';

-- pg_dump appends this to its SELECT from the table.
SELECT pg_catalog.pg_extension_config_dump('snowid_internal.leases',
    'WHERE false UNION ALL SELECT * FROM snowid_internal.leases_to_dump()');
