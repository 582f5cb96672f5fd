CALL snowid_internal.add_arguments('snowid_convert_schema(regnamespace, snowid_layout, regclass[])', 'text[]', 'text[]');
CALL snowid_internal.add_arguments('snowid_convert_plan(regnamespace, snowid_layout, regclass[])', 'text[]', 'text[]');
