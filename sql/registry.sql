SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
\pset format unaligned

-- The registry's functions, as an application uses them.  t/ tests it with members.
BEGIN;
SET search_path = snowid_registry, public;
SELECT reserve(1, 'configured');
SELECT worker_id, token AS first_token, ids_until AS first_until FROM claim('first') \gset
SELECT :worker_id AS first, (claim('second')).worker_id AS second, (claim('ranged', '1 min', 100, 200)).worker_id AS ranged;
SELECT worker_id, holder, reserved, expires_at > now() AS held FROM leases ORDER BY 1;

-- Renewing, or claiming again with the token, extends the same lease and never shortens it.
SELECT worker_id, ids_until > :'first_until' AS longer FROM renew(:'first_token', '5 min');
SELECT worker_id, ids_until > now() + '4 min' AS not_shorter FROM claim('first', token => :'first_token');

-- The next holder starts where the last one stopped.
SELECT release(:'first_token', now()), release(:'first_token');
SELECT worker_id, ids_from BETWEEN now() AND now() + '1 ms' AS starts_above FROM claim('third');

-- An ID whose times are used far ahead is the last resort.
SELECT release(token) FROM claim('fast clock', '1 min', 10, 11, ids_until => now() + '30 min');
SELECT worker_id, ids_from FROM claim('fourth', '1 min', 10, 11);
SELECT worker_id, ids_from > now() + '29 min' AS starts_above, ids_until = ids_from + '1 min' AS has_room
FROM claim('fifth', '1 min', 10, 11);

-- An expired lease can be taken, and is then lost.
SELECT token AS lost_token, ids_until AS lost_until FROM claim('quiet', '1 ms', 20, 20) \gset
SELECT pg_sleep(0.002);
SELECT worker_id, ids_from = :'lost_until' AS starts_above FROM claim('sixth', '1 min', 20, 20);

-- A name may belong to several live servers, so its leases are taken over only when no ID is free.
SELECT array_agg((claim('looping', '1 min', 30, 33, restarted => true)).worker_id) FROM generate_series(1, 6);
SELECT error_of($$SELECT claim('looping', '1 min', 30, 33)$$);
SELECT error_of($$SELECT claim('another', '1 min', 30, 33, restarted => true)$$);
SELECT error_of($$SELECT claim('configured', '1 min', 1, 1, restarted => true)$$);

UPDATE snowid_internal.leases SET address = '192.0.2.1' WHERE holder = 'looping';
SELECT error_of($$SELECT claim('looping', '1 min', 30, 33, restarted => true)$$) AS at_another_address;

-- A holder that is far ahead gets an ID, and then the same one.  It drags no other along.
SELECT worker_id, release(token, now() + '1 year') FROM claim('wild', '1 min', 41, 49, ids_until => now() + '1 year');
SELECT worker_id, release(token, now() + '1 year') FROM claim('wild', '1 min', 40, 49, ids_until => now() + '1 year');
SELECT error_of($$SELECT claim('sane', '1 min', 41, 41)$$);

-- A release never gives back an earlier holder's times, and neither does a reservation.
SELECT release(token, '2000-01-01') FROM claim('wild', '1 min', 41, 41, ids_until => now() + '1 year');
SELECT ids_until > now() + '11 months' AS still_used FROM snowid_internal.leases WHERE worker_id = 41;
SELECT error_of($$SELECT reserve(41, 'too soon')$$);

-- A release rounds up to a whole millisecond, and cannot add to the range.
SELECT release(token, '2001-01-01 00:00:00.0001') FROM claim('precise', '1 min', 60, 60);
SELECT ids_from, release(token, 'infinity') FROM claim('greedy', '1 min', 60, 60);
SELECT ids_from < now() + '2 min' AS as_granted FROM claim('next', '1 min', 60, 60);

-- A free ID comes before a takeover even if its times are used further ahead.
SELECT worker_id FROM claim('twin', '1 min', 70, 70);
SELECT release(token) FROM claim('fast clock', '1 min', 71, 71, ids_until => now() + '30 min');
SELECT worker_id FROM claim('twin', '1 min', 70, 71, restarted => true);

-- A reservation waits for a holder whose clock is behind, and ends a lease that has expired.
SELECT worker_id FROM claim('slow clock', '1 min', 80, 80, ids_until => '2001-01-01');
SELECT error_of($$SELECT reserve(80, 'too soon')$$);
SELECT token AS expired_token FROM claim('quiet', '1 ms', 81, 81, ids_until => '2001-01-01') \gset
SELECT pg_sleep(0.002);
SELECT reserve(81, 'in time');
SELECT error_of(format('SELECT renew(%L)', :'expired_token'));

-- The table, which dumps have, does not give a token away.
SELECT token AS secret FROM claim('private', '1 min', 90, 90) \gset
SELECT token_hash = sha256(uuid_send(:'secret')) AS hashed FROM snowid_internal.leases WHERE worker_id = 90;

-- The range may be as wide as an integer.
SELECT worker_id FROM claim('widest', '1 min', 2147483647, 2147483647);
SELECT worker_id FROM claim('widest', '1 min', 1000, 2147483647);

SELECT reserve(1, 'configured');
SELECT error_of(statement) FROM unnest(ARRAY[
    format('SELECT renew(%L)', :'lost_token'), $$SELECT claim('late', '1 min', 10, 11)$$,
    $$SELECT claim('wild', ids_until => 'infinity')$$, $$SELECT claim(NULL)$$,
    $$SELECT claim('x', '1 min', 5, 4)$$, $$SELECT claim('x', '0')$$, $$SELECT claim('x', '1 year')$$,
    $$SELECT claim('x', '100 years -35999 days')$$,
    $$SELECT reserve(0, 'x')$$, $$SELECT reserve(1, 'other')$$, $$SELECT reserve(-1, 'x')$$]) statement;
SELECT unreserve(1), unreserve(1), unreserve(0);
SELECT worker_id, ids_from > now() + '59 min' AS starts_above FROM claim('seventh', '1 min', 1, 1);

-- A grant is flushed before it is used, whatever the caller's setting.
SET LOCAL synchronous_commit = off;
SELECT worker_id FROM claim('hasty', '1 min', 50, 50);
SHOW synchronous_commit;
SET LOCAL synchronous_commit = off;
SELECT reserve(51, 'hasty');
SHOW synchronous_commit;

SET ROLE regress_snowid_user;
SELECT error_of($$SELECT snowid_registry.claim('me')$$), error_of('TABLE snowid_registry.leases');
ROLLBACK;
