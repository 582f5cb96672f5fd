/*
 * reset.c
 *		snowid_reset_clock(): bringing IDs back to the clock after a leap.
 *
 * The call only writes a record, which retires the worker IDs that are ahead.
 * The next run then goes on with another, and does not follow their marks.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_db_role_setting.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "layout/parser.h"
#include "layout/type.h"
#include "mark/mark.h"
#include "state/clock.h"
#include "state/settings.h"

/* The worker IDs that have been used beyond a time, and how far. */
typedef struct Ahead
{
	int64 beyond_ms;
	int64 until_ms;
	List *worker_ids;
} Ahead;

static void
check_argument(NullableDatum argument)
{
	int worker_id = DatumGetInt32(argument.value);
	const SnowidLayout *layout = snowid_default_layout();

	if (snowid_uses_registry() && !argument.isnull)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("this server leases its worker ID from the registry"),
				errhint("Call snowid_reset_clock() with no argument."));
	if (snowid_uses_registry())
		return;
	if (argument.isnull || worker_id < 0 || worker_id > SNOWID_MAX_IDENTITY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("resetting the clock needs a new worker ID"),
				errhint("Pass a number that no server has used, as in snowid_reset_clock(9)."));

	/* Otherwise the mistake would show only after the restart. */
	if (snowid_settings.worker_id < snowid_field_size(layout->worker))
		(void) snowid_identity_bits(layout, worker_id,
									snowid_settings.datacenter_id, "");
}

static void
note_use(Ahead *ahead, int64 worker_id, int64 until_ms)
{
	if (until_ms <= ahead->beyond_ms)
		return;
	ahead->until_ms = Max(ahead->until_ms, until_ms);
	ahead->worker_ids =
		list_append_unique_int(ahead->worker_ids, (int) worker_id);
}

/* Another database's mark counts only once the server has followed it. */
static Ahead
find_ahead(int64 clock_ms, int own_id)
{
	Ahead ahead = {clock_ms + snowid_ordinary_lead_ms()};
	SnowidDatabaseMark mark =
		snowid_mark_to_follow(snowid_mark_sequence_read());
	int writer_id = snowid_tag_worker_id(mark.tag);
	SnowidWriters writers = snowid_server_writers();

	for (int i = 0; i < SNOWID_REMEMBERED_WRITERS; i++)
		note_use(&ahead, writers.list[i].worker_id, writers.list[i].until_ms);
	note_use(&ahead, writer_id != SNOWID_UNSET ? writer_id : own_id,
			 Min(mark.mark_ms, SNOWID_TIMESTAMP_END_MS));

	/* Ours goes on until the restart.  mark.c expects it last. */
	if (ahead.worker_ids != NIL && own_id != SNOWID_UNSET)
		ahead.worker_ids =
			lappend_int(list_delete_int(ahead.worker_ids, own_id), own_id);
	return ahead;
}

static void
check_unused(int worker_id, const Ahead *ahead, int64 clock_ms)
{
	int64 until_ms =
		list_member_int(ahead->worker_ids, worker_id) ? ahead->until_ms : 0;
	SnowidResets resets;

	snowid_record_read(&resets);
	for (int i = 0; i < resets.count; i++)
	{
		if (resets.list[i].old_worker_id == worker_id)
			until_ms = Max(until_ms, resets.list[i].until_ms);
	}
	if (until_ms > clock_ms)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("resetting the clock needs an unused worker ID"),
				errdetail("Worker ID %d may make or have made IDs up to %s, and would repeat them.",
						  worker_id, snowid_format_time(until_ms)),
				errhint("Pass a number that no server has used, and leave snowid.worker_id as it is until the restart."));
}

static int64
trusted_clock_ms(void)
{
	int64 clock_ms = snowid_clock_us() / USECS_PER_MS;
	int64 doubted_us = snowid_doubted_step_us();

	if (doubted_us >= USECS_PER_SEC)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot reset the clock while a forward step is in doubt"),
				errdetail("The clock has stepped forward by %.3f seconds.",
						  (double) doubted_us / USECS_PER_SEC),
				errhint("If the clock is wrong, correct it. If it is right, wait until snowid_status shows no doubted_step, or restart the server."));
	return clock_ms;
}

PG_FUNCTION_INFO_V1(snowid_reset_clock);
Datum
snowid_reset_clock(PG_FUNCTION_ARGS)
{
	/* Version 1.1's SQL passes no argument. */
	NullableDatum argument =
		PG_NARGS() > 0 ? fcinfo->args[0] : (NullableDatum){.isnull = true};
	SnowidServer *server = snowid_server();
	SnowidReset reset = {.run_id = server->run_id,
						 .system_id = (int64) GetSystemIdentifier()};
	Ahead ahead;
	ListCell *cell;

	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to reset snowid's clock"),
				errhint("Call it as a superuser. If you logged in as one, run SET ROLE NONE first."));
	snowid_require_generation();
	PreventCommandIfReadOnly("snowid_reset_clock()");
	check_argument(argument);

	/* One reset at a time, in whichever database. */
	LockSharedObject(DbRoleSettingRelationId, InvalidOid, 0, ExclusiveLock);

	/* This also starts the run, which must not meet our record. */
	(void) snowid_marks_read();
	reset.at_ms = trusted_clock_ms();
	ahead = find_ahead(reset.at_ms, snowid_uses_registry()
										? SNOWID_UNSET
										: snowid_configured_worker_id());
	if (ahead.worker_ids == NIL)
	{
		ereport(NOTICE, errmsg("snowid is not ahead of the clock"),
				errhint("If the clock is wrong, correct it first. If a database's mark is refused, call this in that database."));
		PG_RETURN_VOID();
	}

	reset.new_worker_id =
		argument.isnull ? SNOWID_UNSET : DatumGetInt32(argument.value);
	if (!argument.isnull)
		check_unused((int) reset.new_worker_id, &ahead, reset.at_ms);
	reset.from_ms = reset.until_ms = ahead.until_ms + SNOWID_RESET_MARGIN_MS;
	reset.lsn = (int64) GetXLogInsertRecPtr();

	server->reset_called = true;
	foreach (cell, ahead.worker_ids)
	{
		reset.old_worker_id = lfirst_int(cell);
		snowid_record_append(&reset);
	}
	ereport(NOTICE,
			errmsg("snowid will bring its IDs back from %s at the next restart",
				   snowid_format_time(ahead.until_ms)),
			errhint("Commit, and restart the server."));
	PG_RETURN_VOID();
}
