-- Every kind of dependent, with every property.  :key and :ref are the types of a key and of
-- a reference to one, and :counter is a key with an identity.
SELECT current_setting('server_version_num')::int >= 150000 AS from_15 \gset
SET check_function_bodies = off;
CREATE EXTENSION citext;
CREATE SCHEMA "Odd 'name' %s";
CREATE SCHEMA app;
GRANT ALL ON SCHEMA app, "Odd 'name' %s" TO alice, bob;
SET search_path = app, public;

CREATE FUNCTION helper(bigint) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT $1 > 0';
CREATE FUNCTION valid(bigint) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN helper($1); END';
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';

CREATE TABLE users (gone int, id :key PRIMARY KEY CHECK (valid(id)), boss :ref REFERENCES users, email citext, score float8,
                    CHECK (id > 1 OR score <> '0.1234567890123456'::float8));
ALTER TABLE users DROP gone;
CREATE TABLE "Order's" ("Id" :counter PRIMARY KEY, "user" :ref NOT NULL REFERENCES users ON DELETE CASCADE, email citext);
CREATE TABLE "Odd 'name' %s".lines (
    "order" :ref REFERENCES "Order's" DEFERRABLE, "user" :ref, n int, PRIMARY KEY ("order", n) WITH (fillfactor = 70));
ALTER TABLE "Odd 'name' %s".lines ADD CONSTRAINT unchecked FOREIGN KEY ("user") REFERENCES users NOT VALID;

-- What ALTER TABLE rebuilds.
CREATE INDEX by_bucket ON users ((id % 10), boss) INCLUDE (score) WITH (fillfactor = 50) TABLESPACE other WHERE boss > 0;
ALTER INDEX by_bucket ALTER 1 SET STATISTICS 300;
ALTER INDEX by_bucket DEPENDS ON EXTENSION citext;
ALTER TABLE users CLUSTER ON users_pkey, REPLICA IDENTITY USING INDEX users_pkey,
    ALTER id SET STATISTICS 400, ALTER boss SET (n_distinct = 5);
CREATE STATISTICS user_stats (ndistinct) ON id, boss FROM users;
ALTER STATISTICS user_stats SET STATISTICS 200;
ALTER STATISTICS user_stats OWNER TO alice;
COMMENT ON STATISTICS user_stats IS 'statistics';
COMMENT ON INDEX by_bucket IS 'index';
COMMENT ON INDEX users_pkey IS 'key''s index';
COMMENT ON CONSTRAINT users_pkey ON users IS 'key';
COMMENT ON CONSTRAINT users_id_check ON users IS 'check';
COMMENT ON CONSTRAINT unchecked ON "Odd 'name' %s".lines IS 'foreign key';
COMMENT ON COLUMN users.id IS 'column';
GRANT SELECT (id), UPDATE (boss) ON users TO bob;
GRANT SELECT ON users, "Order's" TO alice;

-- Partitions whose indexes and constraints have names and settings of their own.
CREATE TABLE events (id :key, "user" :ref REFERENCES users, day int, PRIMARY KEY (id, day),
                     CONSTRAINT positive CHECK (id > 0)) PARTITION BY LIST (day);
CREATE TABLE events_1 (day int NOT NULL, "user" :ref, id :ref CONSTRAINT events_id_not_null NOT NULL,
                       CONSTRAINT positive CHECK (id > 0),
                       CONSTRAINT first_key PRIMARY KEY (id, day) WITH (fillfactor = 60),
                       CONSTRAINT first_user FOREIGN KEY ("user") REFERENCES users,
                       CONSTRAINT first_unique UNIQUE ("user", day));
ALTER TABLE events_1 ALTER id SET DEFAULT :partition_default;
CREATE INDEX events_1_user_idx1 ON events_1 ("user") TABLESPACE other;
CREATE INDEX events_1_user_idx ON events_1 USING hash ("user");
ALTER TABLE events ATTACH PARTITION events_1 FOR VALUES IN (1);
CREATE TABLE events_rest PARTITION OF events DEFAULT PARTITION BY LIST (day);
CREATE TABLE "Odd 'name' %s".events_2 PARTITION OF events_rest DEFAULT;
CREATE INDEX events_by_user ON events ("user") WITH (fillfactor = 80);
CREATE INDEX events_hashed ON events USING hash ("user");
ALTER TABLE events ADD UNIQUE ("user", day);
CREATE INDEX own_index ON events_1 (id DESC);
ALTER INDEX events_rest_pkey RENAME TO rest_key;
ALTER TABLE events_1 REPLICA IDENTITY USING INDEX first_key, CLUSTER ON events_1_user_idx1;
COMMENT ON INDEX events_1_user_idx IS 'partition''s index';
COMMENT ON CONSTRAINT first_key ON events_1 IS 'partition''s key';
COMMENT ON CONSTRAINT first_user ON events_1 IS 'partition''s foreign key';
COMMENT ON CONSTRAINT positive ON events_1 IS 'partition''s check';
CREATE TABLE event_notes (event :ref, day int, FOREIGN KEY (event, day) REFERENCES events);

-- Foreign keys that are rebuilt only for their other end, with names that are each other's, and
-- some that do not fire as usual.
CREATE TABLE visits (guest bigint REFERENCES users, host bigint REFERENCES users, day int) PARTITION BY LIST (day);
CREATE TABLE visits_1 (guest bigint CONSTRAINT visits_host_fkey REFERENCES users,
                       host bigint CONSTRAINT visits_guest_fkey REFERENCES users, day int);
ALTER TABLE visits ATTACH PARTITION visits_1 DEFAULT;
COMMENT ON CONSTRAINT visits_host_fkey ON visits_1 IS 'the guest''s';
ALTER TABLE visits_1 DISABLE TRIGGER ALL;
ALTER TABLE "Odd 'name' %s".events_2 DISABLE TRIGGER ALL;
SELECT format('ALTER TABLE users ENABLE REPLICA TRIGGER %I', tgname)
FROM pg_trigger WHERE tgrelid = 'users'::regclass AND tgconstrrelid = '"Order''s"'::regclass \gexec

CREATE TABLE notes ("user" :ref REFERENCES users, CONSTRAINT shared CHECK ("user" > 0));
CREATE TABLE old_notes (CONSTRAINT own CHECK ("user" > -1)) INHERITS (notes);
CREATE INDEX ON old_notes ("user");

-- Views: on views, in a diamond, in another schema, and one that was replaced to read a newer one.
CREATE VIEW early AS SELECT CAST(NULL AS :ref) AS id;
CREATE VIEW "Bosses" (id, "E-mail") WITH (security_barrier) AS
    SELECT id, email FROM users WHERE boss IS NULL AND score < '0.1234567890123456'::float8 WITH CASCADED CHECK OPTION;
CREATE VIEW totals AS SELECT u.id, u.score, count(*) FROM users u JOIN "Order's" o USING (email) GROUP BY 1, 2;
CREATE VIEW by_key AS SELECT score FROM users GROUP BY id;
CREATE VIEW "Odd 'name' %s".diamond AS
    SELECT b.id, t.count, '2020-02-03'::date AS day, '-1 day -2 hours'::interval AS span, 'a;b\' AS text
    FROM "Bosses" b JOIN totals t USING (id);
CREATE OR REPLACE VIEW early AS SELECT id FROM "Odd 'name' %s".diamond;
CREATE RECURSIVE VIEW chain (id) AS SELECT id FROM users UNION SELECT boss FROM users JOIN chain USING (id);
CREATE VIEW whole_rows AS SELECT u FROM users u;
ALTER VIEW "Bosses" RENAME "E-mail" TO "Mail";
ALTER VIEW "Bosses" ALTER "Mail" SET DEFAULT 'nobody';
ALTER VIEW "Bosses" OWNER TO alice;
COMMENT ON VIEW "Bosses" IS E'two\nlines, a '' and a \\';
COMMENT ON COLUMN "Bosses"."Mail" IS 'column';
COMMENT ON TYPE totals IS 'row type';
REVOKE USAGE ON TYPE totals FROM PUBLIC;
GRANT SELECT ON "Bosses" TO PUBLIC;
GRANT SELECT, INSERT ON "Bosses" TO bob WITH GRANT OPTION;
GRANT UPDATE ("Mail") ON "Bosses" TO bob WITH GRANT OPTION;
REVOKE TRUNCATE ON "Bosses" FROM alice;
SET ROLE bob;
GRANT INSERT, UPDATE ("Mail") ON "Bosses" TO "Carol C";
RESET ROLE;
REVOKE ALL ON chain FROM CURRENT_USER;
CREATE TRIGGER instead INSTEAD OF INSERT ON totals FOR EACH ROW EXECUTE FUNCTION pass('an argument');
CREATE RULE keep AS ON DELETE TO totals DO INSTEAD NOTHING;
COMMENT ON RULE keep ON totals IS 'rule on a view';

INSERT INTO users (id, email) VALUES (1, 'ada@example.com');
INSERT INTO "Order's" OVERRIDING SYSTEM VALUE VALUES (1, 1, 'ADA@example.com');

CREATE ACCESS METHOD second_heap TYPE TABLE HANDLER heap_tableam_handler;
CREATE MATERIALIZED VIEW stored USING second_heap WITH (fillfactor = 40, toast.autovacuum_enabled = off) TABLESPACE other AS
    SELECT t.id, count, email::text FROM totals t JOIN users USING (id);
ALTER MATERIALIZED VIEW stored ALTER id SET STATISTICS 50, ALTER id SET (n_distinct = -1),
    ALTER email SET STORAGE EXTERNAL, ALTER email SET COMPRESSION pglz;
ALTER MATERIALIZED VIEW stored DEPENDS ON EXTENSION citext;
CREATE UNIQUE INDEX stored_key ON stored (id) WITH (fillfactor = 30) TABLESPACE other;
CREATE INDEX stored_lower ON stored (lower(email));
ALTER INDEX stored_lower ALTER 1 SET STATISTICS 20;
ALTER MATERIALIZED VIEW stored CLUSTER ON stored_key;
ALTER TABLE stored REPLICA IDENTITY FULL;
CREATE STATISTICS stored_stats ON id, count FROM stored;
COMMENT ON MATERIALIZED VIEW stored IS 'materialized view';
COMMENT ON COLUMN stored.id IS 'its column';
COMMENT ON INDEX stored_key IS 'its index';
GRANT SELECT ON stored TO bob;
CREATE MATERIALIZED VIEW stored_again AS TABLE stored;
CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM users WITH NO DATA;
ALTER MATERIALIZED VIEW unfilled OWNER TO alice;
CREATE MATERIALIZED VIEW stored_rows AS SELECT ARRAY[u] FROM whole_rows;

-- Functions with parsed bodies, or with a view's type.
CREATE FUNCTION is_boss(who bigint, OUT yes boolean) STABLE STRICT SECURITY DEFINER COST 7 SET work_mem = '2MB'
    RETURN EXISTS (SELECT FROM users WHERE boss = who);
ALTER FUNCTION is_boss OWNER TO alice;
REVOKE ALL ON FUNCTION is_boss FROM PUBLIC;
GRANT EXECUTE ON FUNCTION is_boss TO bob;
COMMENT ON FUNCTION is_boss IS 'function';
CREATE PROCEDURE fire(who bigint DEFAULT 0) BEGIN ATOMIC DELETE FROM "Order's" WHERE "user" = who; DELETE FROM users WHERE id = who; END;
CREATE FUNCTION all_totals(totals[]) RETURNS SETOF totals LANGUAGE sql AS 'SELECT t.* FROM totals t, late';
CREATE VIEW late AS SELECT id FROM all_totals(NULL) WHERE is_boss(id);

ALTER TABLE users ENABLE ROW LEVEL SECURITY;
CREATE POLICY everyone ON users USING (id > 0);
CREATE POLICY "Only Bosses" ON "Order's" AS RESTRICTIVE FOR UPDATE TO bob, "Carol C"
    USING (is_boss(0)) WITH CHECK (EXISTS (SELECT FROM "Bosses"));
CREATE POLICY adding ON events FOR INSERT WITH CHECK ("user" IS NOT NULL);
COMMENT ON POLICY everyone ON users IS 'policy';

CREATE TRIGGER moved BEFORE UPDATE OF boss ON users FOR EACH ROW WHEN (old.id <> new.id) EXECUTE FUNCTION pass();
ALTER TABLE users ENABLE ALWAYS TRIGGER moved;
ALTER TRIGGER moved ON users DEPENDS ON EXTENSION citext;
COMMENT ON TRIGGER moved ON users IS 'trigger';
CREATE CONSTRAINT TRIGGER later AFTER UPDATE OF "user" ON "Order's" FROM users INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION pass();
CREATE TRIGGER copied AFTER UPDATE OF id ON events FOR EACH ROW EXECUTE FUNCTION pass();
ALTER TABLE events_1 DISABLE TRIGGER copied;
CREATE RULE cascade AS ON DELETE TO users DO (DELETE FROM notes WHERE "user" = old.id; NOTIFY gone);
ALTER TABLE users ENABLE REPLICA RULE cascade;

\if :from_15
ALTER VIEW totals SET (security_invoker);
CREATE PUBLICATION some_orders FOR TABLE "Order's" ("Id", "user") WHERE ("Id" > 5), ONLY notes WHERE ("user" > 0);
\endif

-- These must not reach the objects that are made again.
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO "Carol C";
ALTER DEFAULT PRIVILEGES IN SCHEMA app GRANT SELECT ON TABLES TO bob;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
