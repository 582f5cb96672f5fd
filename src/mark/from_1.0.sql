ALTER SEQUENCE snowid_internal.mark INCREMENT -1;
