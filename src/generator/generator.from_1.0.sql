-- ALTER SEQUENCE, in mark/, has cleared the mark's tag, so vouch for it again.
SELECT snowid_internal.raise_mark_past(0, 'default');
