DROP FUNCTION snowid_reset_clock();
