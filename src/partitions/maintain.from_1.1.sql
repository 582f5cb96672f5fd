CALL snowid_internal.add_arguments(
    'snowid_maintain_partitions(pg_catalog.regclass, interval, interval, interval, pg_catalog.text)',
    'pg_catalog.timestamptz');
