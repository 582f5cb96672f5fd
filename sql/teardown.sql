DROP OWNED BY regress_snowid_user;
DROP ROLE regress_snowid_user;

SELECT sets_worker_id FROM setup \gset
\if :sets_worker_id
LOAD 'snowid';
ALTER SYSTEM RESET snowid.worker_id;
SELECT pg_reload_conf() \gset
\endif
