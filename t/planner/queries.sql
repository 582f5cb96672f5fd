-- Queries for pages.pl.  Each must return rows, and the same ones whichever way ties fall.

-- Sorts.
SELECT * FROM posts ORDER BY created_at DESC LIMIT 12;
SELECT * FROM posts ORDER BY created_at DESC, id DESC LIMIT 10;
SELECT * FROM posts ORDER BY created_at DESC, id LIMIT 10;
SELECT * FROM posts ORDER BY created_at, title LIMIT 10;
SELECT * FROM posts WHERE author = 7 ORDER BY created_at DESC, title LIMIT 10;
SELECT * FROM posts ORDER BY author, created_at LIMIT 10;
SELECT DISTINCT created_at FROM posts ORDER BY 1 DESC LIMIT 10;
SELECT DISTINCT * FROM posts ORDER BY created_at DESC, id LIMIT 10;
SELECT DISTINCT ON (author) * FROM posts ORDER BY author DESC, created_at DESC LIMIT 2;
SELECT created_at, count(*) FROM posts GROUP BY 1 ORDER BY 1 DESC LIMIT 10;
SELECT id, rank() OVER (ORDER BY created_at) FROM posts ORDER BY created_at LIMIT 12;
SELECT * FROM posts ORDER BY created_at FETCH FIRST 10 ROWS WITH TIES;
SELECT id, generate_series(1, 2) FROM posts ORDER BY created_at LIMIT 12;
SELECT p.id, a.name FROM posts p JOIN authors a ON a.id = p.author ORDER BY p.created_at DESC, p.id LIMIT 10;
SELECT min(created_at), max(created_at) FROM posts;
SELECT max(created_at) FROM posts WHERE author = 7;

-- UNION ALL.
SELECT * FROM everything ORDER BY created_at DESC, id LIMIT 10;
SELECT * FROM everything WHERE created_at BETWEEN '2023-12-31' AND '2024-01-02';
SELECT * FROM everything WHERE created_at < '2024-01-01 01:00' ORDER BY created_at DESC, id LIMIT 12;
SELECT max(created_at) FROM everything;

-- Conditions.
SELECT * FROM posts WHERE created_at IN ('2024-02-01', '2024-06-01 12:00', '2030-01-01', NULL);
SELECT * FROM posts WHERE created_at IN (date '2024-02-01', current_date);
SELECT * FROM posts WHERE created_at IN (SELECT last_seen FROM authors WHERE id < 3);
SELECT * FROM posts WHERE created_at IN (SELECT unnest('{2024-02-01, 2024-03-01}'::timestamptz[]));
SELECT p.* FROM authors a LEFT JOIN posts p ON p.created_at = a.last_seen WHERE a.id < 3;
SELECT * FROM posts WHERE created_at > '2024-12-31' OR created_at IS NULL;
SELECT count(*) FROM posts WHERE created_at IS NULL;
SELECT * FROM posts WHERE (created_at, id) < ('2024-06-01', 0) ORDER BY created_at DESC, id DESC LIMIT 10;
SELECT p.id FROM authors a JOIN posts p ON p.created_at > a.last_seen WHERE a.id = 0;

-- From the index alone.
SELECT count(*) FROM posts WHERE created_at >= '2024-10-01';
SELECT date_trunc('day', created_at), count(*) FROM posts WHERE created_at >= '2024-10-01' GROUP BY 1;
SELECT created_at::date, count(*) FROM posts WHERE author = 7 GROUP BY 1;
