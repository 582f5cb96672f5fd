-- pgbench: rows that commit in another order than their IDs.
\set pause random(0, 8000)
BEGIN;
INSERT INTO outbox DEFAULT VALUES;
\sleep :pause us
COMMIT;
