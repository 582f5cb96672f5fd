CALL snowid_internal.add_arguments('snowid_convert(regclass, name, snowid_layout)', 'text[]', 'text[]');
