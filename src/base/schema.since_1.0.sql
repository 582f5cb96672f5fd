CREATE SCHEMA snowid_internal;
COMMENT ON SCHEMA snowid_internal IS 'snowid''s state and helper functions';
