/*
 * server.c
 *		The server's mark and floor, as its backends share them.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "base/compat.h"
#include "mark/server.h"
#include "state/clock.h"
#include "state/settings.h"

#define POLL_US 200

enum Stage
{
	UNREAD,
	FILE_READ,
	STARTED /* the resets have been read too */
};

static void
initialize(void *memory)
{
	SnowidServer *server = memory;

	server->run_id = snowid_random();
	pg_atomic_init_u32(&server->stage, UNREAD);
	pg_atomic_init_u64(&server->floor_ms, 0);
	pg_atomic_init_u64(&server->mark_ms, 0);
	pg_atomic_init_u64(&server->sync_ms, 0);
	pg_atomic_init_u64(&server->writes, 0);
	LWLockInitialize(&server->file_lock, LWLockNewTrancheId("SnowidMark"));
	SpinLockInit(&server->mutex);
}

SnowidPart snowid_server_part = {sizeof(SnowidServer), NULL, initialize};

/*
 * The file's lock is held across a sync, and a wait on an LWLock would ignore
 * statement_timeout.  So waiters poll, less often the longer a sync takes.
 */
static void
pause_for_file(int64 since_us)
{
	snowid_nap(POLL_US + (snowid_monotonic_us() - since_us) / 8,
			   SNOWID_WAIT_MARK);
}

static void
lock_file(SnowidServer *server)
{
	int64 since_us = snowid_monotonic_us();

	while (!LWLockConditionalAcquire(&server->file_lock, LW_EXCLUSIVE))
		pause_for_file(since_us);
}

static bool
has_reached(SnowidServer *server, enum Stage stage)
{
	bool reached = pg_atomic_read_u32(&server->stage) >= stage;

	pg_read_barrier();
	return reached;
}

static SnowidWriter
furthest_of(const SnowidWriters *writers)
{
	SnowidWriter furthest = writers->list[0];

	for (int i = 1; i < SNOWID_REMEMBERED_WRITERS; i++)
	{
		if (writers->list[i].until_ms > furthest.until_ms)
			furthest = writers->list[i];
	}
	return furthest;
}

/* A worker ID without an entry takes the stalest. */
static void
raise_writer(SnowidWriters *writers, int64 worker_id, int64 until_ms)
{
	SnowidWriter *entry = writers->list;

	for (int i = 0; i < SNOWID_REMEMBERED_WRITERS; i++)
	{
		SnowidWriter *writer = &writers->list[i];

		if (writer->until_ms != 0 && writer->worker_id == worker_id)
		{
			writer->until_ms = Max(writer->until_ms, until_ms);
			return;
		}
		if (writer->until_ms < entry->until_ms)
			entry = writer;
	}
	*entry = (SnowidWriter){worker_id, until_ms};
}

/* Returns the new mark. */
static int64
publish(SnowidServer *server, const SnowidWriters *writers)
{
	int64 mark_ms = furthest_of(writers).until_ms;

	SpinLockAcquire(&server->mutex);
	server->writers = *writers;
	pg_atomic_exchange_u64(&server->mark_ms, mark_ms);
	SpinLockRelease(&server->mutex);
	return mark_ms;
}

static void
read_file(SnowidServer *server)
{
	SnowidWriters writers;
	int64 mark_ms = snowid_mark_file_read(&writers);
	SnowidWriter furthest = furthest_of(&writers);

	/* Earlier releases left the last writer's time behind, or named none. */
	if (furthest.until_ms < mark_ms)
		raise_writer(&writers,
					 furthest.until_ms == 0 || snowid_uses_registry()
						 ? snowid_settings.worker_id
						 : furthest.worker_id,
					 mark_ms);

	server->was_ahead =
		mark_ms > snowid_clock_us() / USECS_PER_MS + snowid_ordinary_lead_ms();
	pg_atomic_write_u64(&server->floor_ms, publish(server, &writers));
	pg_atomic_exchange_u32(&server->stage, FILE_READ);
}

/* The first call in a run reads the file, whose mark is then the floor. */
int64
snowid_server_mark_ms(void)
{
	SnowidServer *server = snowid_server();

	if (unlikely(!has_reached(server, FILE_READ)))
	{
		lock_file(server);
		if (!has_reached(server, FILE_READ))
			read_file(server);
		LWLockRelease(&server->file_lock);
	}
	return snowid_atomic_read(&server->mark_ms);
}

/* The file follows at the next ID.  A crash before that repeats this step. */
static void
obey_resets(SnowidServer *server, bool is_final)
{
	const SnowidResets *resets = &server->resets;
	SnowidWriters writers = server->writers;

	/* Unless the mark was ahead, the lease worker has relied on it already. */
	bool may_lower = server->was_ahead || !snowid_uses_registry();

	for (int i = 0; may_lower && i < SNOWID_REMEMBERED_WRITERS; i++)
		writers.list[i].until_ms =
			snowid_resets_lower_writer(resets, &writers.list[i],
									   writers.generation);
	if (memcmp(&writers, &server->writers, sizeof(writers)) != 0)
		writers.generation++;
	for (int i = 0; is_final && i < resets->count; i++)
		writers.generation = Max(writers.generation, resets->list[i].at_ms);
	pg_atomic_write_u64(&server->floor_ms, publish(server, &writers));
}

/*
 * Reads the file and the record of resets, before this run's first ID.  On a
 * standby more resets may arrive, so there each call only previews the start.
 */
void
snowid_server_start(void)
{
	SnowidServer *server = snowid_server();
	SnowidResets *resets;
	bool is_final;

	if (likely(has_reached(server, STARTED)))
		return;

	is_final = !RecoveryInProgress();
	resets = palloc(sizeof(SnowidResets));
	snowid_record_read(resets);
	(void) snowid_server_mark_ms();

	lock_file(server);
	if (!has_reached(server, STARTED))
	{
		server->resets = *resets;
		obey_resets(server, is_final);
		if (is_final)
		{
			snowid_clock_note_mark(snowid_server_mark_ms(), PG_INT64_MAX);
			pg_atomic_exchange_u32(&server->stage, STARTED);
		}
	}
	LWLockRelease(&server->file_lock);
	pfree(resets);
}

/* For a process that has no database, and so cannot start the run itself. */
bool
snowid_server_may_be_lowered(void)
{
	SnowidServer *server = snowid_server();

	(void) snowid_server_mark_ms();
	return server->was_ahead && !has_reached(server, STARTED);
}

SnowidWriters
snowid_server_writers(void)
{
	SnowidServer *server = snowid_server();
	SnowidWriters writers;

	SpinLockAcquire(&server->mutex);
	writers = server->writers;
	SpinLockRelease(&server->mutex);
	return writers;
}

/* The mark, or 0 unless the file says that this worker ID may have reached it. */
int64
snowid_server_mark_for(int worker_id)
{
	SnowidWriters writers = snowid_server_writers();
	int64 mark_ms = furthest_of(&writers).until_ms;

	for (int i = 0; i < SNOWID_REMEMBERED_WRITERS; i++)
	{
		if (writers.list[i].worker_id == worker_id &&
			writers.list[i].until_ms == mark_ms)
			return mark_ms;
	}
	return 0;
}

void
snowid_server_raise_floor(int64 floor_ms)
{
	SnowidServer *server = snowid_server();

	SpinLockAcquire(&server->mutex);
	if (floor_ms > snowid_atomic_read(&server->floor_ms))
		pg_atomic_write_u64(&server->floor_ms, floor_ms);
	SpinLockRelease(&server->mutex);
}

/*
 * Whether it is time to move a mark, so that nobody need wait for it later.
 * A caller pays for its own sync, and so leaves it later than the writer does.
 */
bool
snowid_server_write_due(int64 mark_ms, const SnowidNeed *need,
						SnowidWriteTiming timing)
{
	int64 sync_ms = snowid_atomic_read(&snowid_server()->sync_ms);

	if (timing == SNOWID_WRITE_IF_UNCOVERED)
		return mark_ms <= need->needed_ms;
	return snowid_core_write_due(mark_ms, need->needed_ms, need->clock_ms,
								 need->floor_ms,
								 timing == SNOWID_WRITE_EARLY ? sync_ms
															  : sync_ms / 2);
}

static void
write_file(SnowidServer *server, const SnowidWriters *writers)
{
	int64 start_us = snowid_monotonic_us();

	snowid_mark_file_write(furthest_of(writers).until_ms, writers);
	pg_atomic_write_u64(&server->sync_ms,
						snowid_core_sync_ms(snowid_atomic_read(&server->sync_ms),
											snowid_monotonic_us() - start_us));
	(void) publish(server, writers);
	pg_atomic_fetch_add_u64(&server->writes, 1);
}

/*
 * After a reload, two worker IDs can be in use.  One that only lacks its entry
 * leaves the mark where it is, or each would keep undoing the other's cover.
 */
static void
cover(SnowidServer *server, const SnowidNeed *need, SnowidWriteTiming timing)
{
	SnowidWriters writers = server->writers;
	int64 mark_ms = snowid_server_mark_ms();
	int inherited_id = snowid_tag_worker_id(need->inherited.tag);

	if (snowid_server_write_due(mark_ms, need, timing))
	{
		/* A fresh reading, since we may have waited long for the lock. */
		int64 target_ms =
			snowid_core_mark_target_ms(need->needed_ms,
									   snowid_clock_us() / USECS_PER_MS,
									   need->floor_ms,
									   snowid_atomic_read(&server->sync_ms));

		mark_ms = Max(mark_ms, target_ms);
	}
	if (inherited_id != SNOWID_UNSET)
		raise_writer(&writers, inherited_id, need->inherited.mark_ms);
	raise_writer(&writers, need->worker_id, mark_ms);
	write_file(server, &writers);
}

static bool
should_write(const SnowidNeed *need, SnowidWriteTiming timing)
{
	return snowid_server_write_due(snowid_server_mark_for(need->worker_id),
								   need, timing);
}

/*
 * Put the file's mark beyond the needed time.  Also move one that still covers
 * it but is due, if nobody else is doing so.
 */
void
snowid_server_advance(const SnowidNeed *need, SnowidWriteTiming timing)
{
	SnowidServer *server = snowid_server();
	int64 since_us = snowid_monotonic_us();

	while (should_write(need, timing))
	{
		if (LWLockConditionalAcquire(&server->file_lock, LW_EXCLUSIVE))
		{
			if (should_write(need, timing))
				cover(server, need, timing);
			LWLockRelease(&server->file_lock);
		}
		else if (should_write(need, SNOWID_WRITE_IF_UNCOVERED))
			pause_for_file(since_us);
		timing = SNOWID_WRITE_IF_UNCOVERED;
	}
}

void
snowid_server_end_generation(void)
{
	SnowidServer *server = snowid_server();
	SnowidWriters writers;

	lock_file(server);
	writers = server->writers;
	writers.generation++;
	write_file(server, &writers);
	LWLockRelease(&server->file_lock);
}
