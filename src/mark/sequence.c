/*
 * sequence.c
 *		A database's mark, in the sequence snowid_internal.mark.
 *
 * We write the sequence's page ourselves because setval() takes a transaction
 * ID, and is refused in parallel workers and read-only transactions.
 *
 * A restore's setval() sends no invalidation, so the value cannot be cached.
 * We cache which buffer holds it, and so read it without opening the relation.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "commands/sequence.h"
#include "storage/bufmgr.h"
#include "utils/inval.h"

#include "base/compat.h"
#include "base/internal_schema.h"
#include "mark/sequence.h"

/* As in PostgreSQL's sequence.c, which keeps it private before version 19. */
#define SEQUENCE_PAGE_MAGIC 0x1717

static struct
{
	Oid relid;
	RelFileLocator locator;
	Buffer buffer;
} recent;

/* DROP EXTENSION, a rolled-back CREATE EXTENSION and the like come here. */
static void
forget_recent(Datum unused, Oid relid)
{
	if (relid == recent.relid || !OidIsValid(relid))
		recent.buffer = InvalidBuffer;
}

Relation
snowid_mark_sequence_open(LOCKMODE lock)
{
	return snowid_open_internal("mark", RELKIND_SEQUENCE, lock);
}

static Form_pg_sequence_data
sequence_data(Page page)
{
	HeapTupleHeader tuple =
		(HeapTupleHeader) PageGetItem(page,
									  PageGetItemId(page, FirstOffsetNumber));

	return (Form_pg_sequence_data) ((char *) tuple + tuple->t_hoff);
}

static bool
is_sequence_page(Page page)
{
	ItemId item = PageGetItemId(page, FirstOffsetNumber);
	HeapTupleHeader tuple;

	if (PageIsNew(page) ||
		PageGetSpecialSize(page) != MAXALIGN(sizeof(uint32)) ||
		*(uint32 *) PageGetSpecialPointer(page) != SEQUENCE_PAGE_MAGIC ||
		PageGetMaxOffsetNumber(page) != FirstOffsetNumber ||
		!ItemIdIsNormal(item) ||
		ItemIdGetOffset(item) != MAXALIGN(ItemIdGetOffset(item)) ||
		ItemIdGetOffset(item) + ItemIdGetLength(item) > BLCKSZ ||
		ItemIdGetLength(item) < SizeofHeapTupleHeader)
		return false;
	tuple = (HeapTupleHeader) PageGetItem(page, item);
	return tuple->t_hoff == MAXALIGN(SizeofHeapTupleHeader) &&
		   tuple->t_hoff + offsetof(FormData_pg_sequence_data, is_called) <
			   ItemIdGetLength(item);
}

static SnowidDatabaseMark
mark_in(Buffer buffer)
{
	Form_pg_sequence_data data;

	if (!is_sequence_page(BufferGetPage(buffer)))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the page of sequence \"%s.mark\" is corrupt",
					   SNOWID_INTERNAL_SCHEMA),
				errhint("Restore the database from a backup, or create the extension again."));

	data = sequence_data(BufferGetPage(buffer));
	return (SnowidDatabaseMark){data->last_value, data->log_cnt,
								PageGetLSN(BufferGetPage(buffer))};
}

static SnowidDatabaseMark
read_and_unpin(Buffer buffer)
{
	SnowidDatabaseMark mark;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	mark = mark_in(buffer);
	UnlockReleaseBuffer(buffer);
	return mark;
}

SnowidDatabaseMark
snowid_mark_sequence_read(void)
{
	Relation sequence;
	SnowidDatabaseMark mark;

	if (BufferIsValid(recent.buffer) &&
		ReadRecentBuffer(recent.locator, MAIN_FORKNUM, 0, recent.buffer))
		return read_and_unpin(recent.buffer);

	sequence = snowid_mark_sequence_open(AccessShareLock);
	if (!OidIsValid(recent.relid))
		CacheRegisterRelcacheCallback(forget_recent, (Datum) 0);
	recent.relid = RelationGetRelid(sequence);
	recent.locator = RelationGetLocator(sequence);
	recent.buffer = ReadBuffer(sequence, 0);
	mark = read_and_unpin(recent.buffer);
	relation_close(sequence, AccessShareLock);
	return mark;
}

/* A compare-and-swap.  The caller holds RowExclusiveLock, like nextval(). */
bool
snowid_mark_sequence_replace(Relation sequence, SnowidDatabaseMark expected,
							 SnowidDatabaseMark replacement)
{
	Buffer buffer = ReadBuffer(sequence, 0);
	SnowidDatabaseMark found;
	GenericXLogState *record;
	Form_pg_sequence_data data;
	XLogRecPtr end;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	found = mark_in(buffer);
	if (found.mark_ms != expected.mark_ms || found.tag != expected.tag)
	{
		UnlockReleaseBuffer(buffer);
		return false;
	}

	/* A full image: nextval() leaves a standby's page unlike ours. */
	record = GenericXLogStart(sequence);
	data = sequence_data(GenericXLogRegisterBuffer(record, buffer,
												   GENERIC_XLOG_FULL_IMAGE));
	data->last_value = replacement.mark_ms;
	data->log_cnt = replacement.tag;
	data->is_called = true;
	end = GenericXLogFinish(record);
	UnlockReleaseBuffer(buffer);

	/* Ship it soon, even if this transaction never commits. */
	XLogSetAsyncXactLSN(end);
	return true;
}
