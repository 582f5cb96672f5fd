-- A DBA's grants and revokes stay with the name, so each of 1.0's views trades privileges with its
-- foreign table.  GRANT cannot do it: pg_dump would take the grants for the extension's.
CREATE PROCEDURE snowid_internal.hand_over(view regclass, published regclass)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    EXECUTE format('ALTER FOREIGN TABLE %s OWNER TO %s', published, relowner::regrole) FROM pg_class WHERE oid = view;
    CALL snowid_internal.initial_privileges(published, for_public => 'SELECT');

    UPDATE pg_class this SET relacl = other.relacl FROM pg_class other
    WHERE (this.oid, other.oid) IN ((view, published), (published, view));
    UPDATE pg_attribute this SET attacl = other.attacl FROM pg_attribute other
    WHERE (this.attrelid, other.attrelid) IN ((view, published), (published, view))
      AND this.attnum = other.attnum;
    UPDATE pg_shdepend SET objid = published
    WHERE (classid, objid, deptype) = ('pg_class'::regclass, view, 'a')
      AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
END
$$;
CALL snowid_internal.hand_over('snowid_internal.snowid_layouts', 'snowid_layouts');
CALL snowid_internal.hand_over('snowid_internal.snowid_status', 'snowid_status');
DROP PROCEDURE snowid_internal.hand_over;
