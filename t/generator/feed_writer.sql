-- pgbench: every kind of change, to tables that the change feed follows.
\set kind random(1, 100)
\set back random(0, 20)
\set pause random(0, 8000)
BEGIN;
\if :kind <= 50
INSERT INTO orders (item) VALUES (:pause);
\elif :kind <= 60
UPDATE orders SET item = :pause WHERE id = (SELECT id FROM orders ORDER BY id DESC OFFSET :back LIMIT 1);
\elif :kind <= 70
UPDATE orders SET id = DEFAULT WHERE id = (SELECT id FROM orders ORDER BY id DESC OFFSET :back LIMIT 1);
\elif :kind <= 80
DELETE FROM orders WHERE id = (SELECT id FROM orders ORDER BY id DESC OFFSET :back LIMIT 1);
\elif :kind <= 99
INSERT INTO carts (item) VALUES (:pause);
\else
TRUNCATE carts;
INSERT INTO carts (item) VALUES (:pause);
\endif
-- Logging early makes entries commit in another order than their IDs.
\if :pause % 2 = 0
SET CONSTRAINTS ALL IMMEDIATE;
\endif
\sleep :pause us
COMMIT;
