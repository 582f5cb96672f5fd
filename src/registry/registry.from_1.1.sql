-- 1.1 kept the holders' names and addresses in a table of their own.
DROP TRIGGER hide_holder ON snowid_internal.leases;
UPDATE snowid_internal.leases l SET holder = h.holder, address = h.address
FROM snowid_internal.holders h WHERE h.worker_id OPERATOR(pg_catalog.=) l.worker_id AND l.holder IS NULL;

-- The view stays, for its grants and dependents, and registry.sql gives it a body again.
CREATE OR REPLACE VIEW snowid_registry.leases AS
    SELECT worker_id, holder, address, false AS reserved, ids_from, ids_until, expires_at FROM snowid_internal.leases;
DROP TABLE snowid_internal.holders;
