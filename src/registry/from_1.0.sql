-- choice.sql has a successor to the first, and nothing needs the second.
DROP FUNCTION snowid_internal.choose_worker_id, snowid_internal.max_holder_lead;
