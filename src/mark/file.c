/*
 * file.c
 *		The server's mark, in the data directory.
 *
 * The file has two checksummed slots, in different disk blocks.  A write fills
 * one, syncs, and then fills the other, which the next write starts with.  So
 * while either slot is in flight the other is safely on disk, and at rest each
 * holds the whole truth: losing one to a torn write or to rot loses nothing.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "port/pg_crc32c.h"
#include "storage/fd.h"

#include "mark/file.h"

#define MARK_PATH "snowid.mark"
#define MARK_TEMP_PATH MARK_PATH ".tmp"
#define MARK_MAGIC 0x536E4D31
#define SLOT_COUNT 2
#define SLOT_SPACING ((off_t) 4096)

/* We do not know what is on disk, so the next write replaces the file. */
#define NO_SLOT (-1)

typedef struct Slot
{
	int64 mark_ms;
	uint32 magic;
	pg_crc32c crc;
} Slot;

static pg_crc32c
slot_crc(const Slot *slot)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, slot, offsetof(Slot, crc));
	FIN_CRC32C(crc);
	return crc;
}

/* The transaction's abort closes the file. */
static void
check_io(bool succeeded, const char *action, const char *path)
{
	if (!succeeded)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not %s snowid mark file \"%s\": %m", action,
					   path),
				errhint("Check the data directory's permissions and free space, then try again."));
}

/* Zero if there is no file yet. */
int64
snowid_mark_file_read(int *next_slot)
{
	int file = OpenTransientFile(MARK_PATH, O_RDONLY | PG_BINARY);
	int64 mark_ms = -1;

	*next_slot = NO_SLOT;
	if (file < 0 && errno == ENOENT)
		return 0;
	check_io(file >= 0, "open", MARK_PATH);

	for (int i = 0; i < SLOT_COUNT; i++)
	{
		Slot slot;
		ssize_t size = pread(file, &slot, sizeof(slot), i * SLOT_SPACING);

		check_io(size >= 0, "read", MARK_PATH);
		if (size == sizeof(slot) && slot.magic == MARK_MAGIC &&
			EQ_CRC32C(slot.crc, slot_crc(&slot)))
			mark_ms = Max(mark_ms, slot.mark_ms);
	}
	check_io(CloseTransientFile(file) == 0, "close", MARK_PATH);

	if (mark_ms < 0)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("snowid mark file \"%s\" is corrupt", MARK_PATH),
				errhint("Make sure that the clock is later than every ID this server has issued, then remove the file from the data directory."));
	return mark_ms;
}

static void
write_slot(int file, const char *path, int index, int64 mark_ms)
{
	Slot slot = {.mark_ms = mark_ms, .magic = MARK_MAGIC};

	slot.crc = slot_crc(&slot);

	/* A short write sets no errno, and means a full disk. */
	errno = ENOSPC;
	check_io(pwrite(file, &slot, sizeof(slot), index * SLOT_SPACING) ==
				 sizeof(slot),
			 "write", path);
}

static void
write_slots(int file, const char *path, int first, int64 mark_ms)
{
	write_slot(file, path, first, mark_ms);
	check_io(pg_fdatasync(file) == 0, "sync", path);
	write_slot(file, path, 1 - first, mark_ms);
	check_io(CloseTransientFile(file) == 0, "close", path);
}

/* By rename, so that no crash leaves a file without a valid slot. */
static void
replace_file(int64 mark_ms)
{
	int file = OpenTransientFile(MARK_TEMP_PATH,
								 O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY);

	check_io(file >= 0, "create", MARK_TEMP_PATH);
	write_slots(file, MARK_TEMP_PATH, 0, mark_ms);
	check_io(durable_rename(MARK_TEMP_PATH, MARK_PATH, LOG) == 0, "replace",
			 MARK_PATH);
}

void
snowid_mark_file_write(int64 mark_ms, int *next_slot)
{
	int first = *next_slot;
	int file = OpenTransientFile(MARK_PATH, O_WRONLY | PG_BINARY);

	check_io(file >= 0 || errno == ENOENT, "open", MARK_PATH);

	/* After a failed sync the kernel may have dropped either slot. */
	*next_slot = NO_SLOT;
	if (file >= 0 && first != NO_SLOT)
	{
		write_slots(file, MARK_PATH, first, mark_ms);
		*next_slot = 1 - first;
		return;
	}

	check_io(file < 0 || CloseTransientFile(file) == 0, "close", MARK_PATH);
	replace_file(mark_ms);
	*next_slot = 0;
}
