/*
 * visit.c
 *		What snowid_reset_clock() has a background worker do.
 *
 * A worker can enter any database, even a template that refuses connections.
 * And it commits by itself: the caller's rollback could not undo a reset, so it
 * must not undo the record of one.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "mark/resets.h"
#include "mark/visit.h"
#include "state/clock.h"
#include "state/shared.h"

typedef enum Task
{
	READ_MARK,
	LOWER_MARK,
	RECORD_RESET
} Task;

typedef struct Visit
{
	uint64 number; /* tells the answer from that of an abandoned visit */
	SnowidReset reset;
	Oid database;
	Task task;
} Visit;

StaticAssertDecl(sizeof(Visit) <= BGW_EXTRALEN, "a visit must fit bgw_extra");

static SnowidDatabaseMark
send_worker(Visit visit)
{
	SnowidMarkState *state = &snowid_shared()->mark;
	BackgroundWorker worker = {
		.bgw_name = "snowid reset worker",
		.bgw_type = "snowid reset worker",
		.bgw_library_name = "snowid",
		.bgw_function_name = "snowid_visit_main",
		.bgw_flags =
			BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_notify_pid = MyProcPid,
	};
	BackgroundWorkerHandle *handle;
	SnowidDatabaseMark mark;
	bool answered;

	visit.number = snowid_monotonic_us();
	memcpy(worker.bgw_extra, &visit, sizeof(visit));
	if (!RegisterDynamicBackgroundWorker(&worker, &handle))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("no background worker is free to reset the clock"),
				errhint("Try again, or raise max_worker_processes."));
	(void) WaitForBackgroundWorkerShutdown(handle);

	SpinLockAcquire(&state->mutex);
	answered = state->visit_number == visit.number;
	mark = (SnowidDatabaseMark){state->visit_mark_ms, state->visit_tag};
	SpinLockRelease(&state->mutex);

	if (!answered)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not reset the clock in the database with OID %u",
					   visit.database),
				errhint("The server's log has the cause. Remove it, and try again."));
	return mark;
}

SnowidDatabaseMark
snowid_visit_to_read(Oid database)
{
	return send_worker((Visit){.database = database, .task = READ_MARK});
}

void
snowid_visit_to_lower(Oid database, SnowidReset reset)
{
	(void) send_worker((Visit){
		.database = database, .task = LOWER_MARK, .reset = reset});
}

void
snowid_visit_to_record(SnowidReset reset)
{
	(void) send_worker((Visit){
		.database = MyDatabaseId, .task = RECORD_RESET, .reset = reset});
}

/* Always changes the page, so that a backend's overtaken swap fails. */
static void
lower_mark(int64 mark_ms)
{
	Relation sequence = snowid_mark_sequence_open(RowExclusiveLock);
	SnowidDatabaseMark lowered = {mark_ms, SNOWID_TAG_VOUCHED};

	while (!snowid_mark_sequence_replace(sequence, snowid_mark_sequence_read(),
										 lowered))
		;
	relation_close(sequence, RowExclusiveLock);
	XLogFlush(XactLastRecEnd);
}

void
snowid_visit_main(Datum unused)
{
	SnowidMarkState *state = &snowid_shared()->mark;
	SnowidDatabaseMark mark = {SNOWID_NO_MARK};
	Visit visit;

	memcpy(&visit, MyBgworkerEntry->bgw_extra, sizeof(visit));
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(visit.database, InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);

	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	if (visit.task == RECORD_RESET)
	{
		snowid_resets_append(visit.reset);
		ForceSyncCommit();
	}
	else if (OidIsValid(get_extension_oid("snowid", true)))
	{
		if (visit.task == LOWER_MARK)
			lower_mark(visit.reset.at_ms);
		mark = snowid_mark_sequence_read();
	}
	PopActiveSnapshot();
	CommitTransactionCommand();

	SpinLockAcquire(&state->mutex);
	state->visit_number = visit.number;
	state->visit_mark_ms = mark.mark_ms;
	state->visit_tag = mark.tag;
	SpinLockRelease(&state->mutex);
}
