-- pgbench: two readers, whose cursors are the rows that they have stored.
-- The pause lets writers commit between the snapshot and the horizon.
BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO plainly_polled SELECT id FROM outbox
    WHERE id > (SELECT coalesce(max(id), 0) FROM plainly_polled) ORDER BY id LIMIT 100;
\sleep 4 ms
INSERT INTO polled SELECT id FROM outbox
    WHERE id > (SELECT coalesce(max(id), 0) FROM polled) AND id < snowid_horizon() ORDER BY id LIMIT 100;
COMMIT;
