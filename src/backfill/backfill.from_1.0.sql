COMMENT ON TABLE snowid_internal.backfill IS 'the IDs that snowid_at has used';
