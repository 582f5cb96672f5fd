-- Restoring the privileges in dumps of earlier releases; see old_dumps.c.

CREATE FUNCTION snowid_internal.redirect_grant() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'snowid_redirect_grant' LANGUAGE c;
COMMENT ON FUNCTION snowid_internal.redirect_grant IS 'points a dump''s GRANT or REVOKE at today''s object';

CREATE EVENT TRIGGER snowid_old_dumps ON ddl_command_start WHEN TAG IN ('GRANT', 'REVOKE')
    EXECUTE FUNCTION snowid_internal.redirect_grant();
COMMENT ON EVENT TRIGGER snowid_old_dumps IS 'lets dumps of earlier releases restore their privileges';
