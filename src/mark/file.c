/*
 * file.c
 *		The server's mark, in the data directory.
 *
 * The file has two checksummed slots, in different disk blocks.  A write
 * fills one, syncs, and then copies it to the other, which the next write
 * starts with.  So while either slot is in flight the other is safely on
 * disk, and at rest each holds the whole truth: losing one to a torn write or
 * to rot loses nothing.  Once the file exists it is written in place, which a
 * full disk allows.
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

/* Each checksum covers all that precedes it.  1.0 wrote only up to the first. */
typedef struct Slot
{
	int64 mark_ms;
	uint32 magic;
	pg_crc32c mark_crc;

	SnowidWriters writers;
	uint32 is_copy;
	pg_crc32c crc;
} Slot;

static pg_crc32c
crc_of(const Slot *slot, size_t length)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, slot, length);
	FIN_CRC32C(crc);
	return crc;
}

/* The transaction's abort, or the worker's exit, closes the file. */
static void
check_io(bool succeeded, const char *action, const char *path)
{
	if (!succeeded)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not %s snowid mark file \"%s\": %m", action,
					   path),
				errhint("Check the data directory's permissions and free space, then try again."));
}

/* False if the slot is damaged or cut off. */
static bool
read_slot(int file, int index, Slot *slot)
{
	*slot = (Slot){0};
	check_io(pread(file, slot, sizeof(Slot), index * SLOT_SPACING) >= 0, "read",
			 MARK_PATH);
	if (slot->magic != MARK_MAGIC ||
		!EQ_CRC32C(slot->mark_crc, crc_of(slot, offsetof(Slot, mark_crc))))
		return false;
	if (!EQ_CRC32C(slot->crc, crc_of(slot, offsetof(Slot, crc))))
		*slot = (Slot){.mark_ms = slot->mark_ms};
	return true;
}

static void
write_slot(int file, const char *path, int index, Slot slot)
{
	slot.magic = MARK_MAGIC;
	slot.mark_crc = crc_of(&slot, offsetof(Slot, mark_crc));
	slot.crc = crc_of(&slot, offsetof(Slot, crc));

	/* A short write sets no errno, and means a full disk. */
	errno = ENOSPC;
	check_io(pwrite(file, &slot, sizeof(slot), index * SLOT_SPACING) ==
				 sizeof(slot),
			 "write", path);
}

/* Within a generation, the mark only rises. */
static bool
is_newer(const Slot *slot, const Slot *other)
{
	if (slot->writers.generation != other->writers.generation)
		return slot->writers.generation > other->writers.generation;
	if (slot->mark_ms != other->mark_ms)
		return slot->mark_ms > other->mark_ms;
	return slot->is_copy > other->is_copy;
}

/*
 * Puts the newest sound slot in *newest, and returns false if there is none.
 * *expendable is the slot to overwrite first: a damaged one, or else the one
 * written last, which alone may not have been synced.
 */
static bool
read_slots(int file, Slot *newest, int *expendable)
{
	Slot slots[SLOT_COUNT];
	bool sound[SLOT_COUNT] = {read_slot(file, 0, &slots[0]),
							  read_slot(file, 1, &slots[1])};
	int last = !sound[0] || (sound[1] && is_newer(&slots[1], &slots[0]));

	*newest = slots[last];
	*expendable = sound[1 - last] ? last : 1 - last;
	return sound[last];
}

/* Zero if there is no file yet. */
int64
snowid_mark_file_read(SnowidWriters *writers)
{
	int file = OpenTransientFile(MARK_PATH, O_RDONLY | PG_BINARY);
	Slot newest = {0};
	int expendable;

	if (file >= 0 || errno != ENOENT)
	{
		check_io(file >= 0, "open", MARK_PATH);
		if (!read_slots(file, &newest, &expendable))
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("snowid mark file \"%s\" is corrupt", MARK_PATH),
					errhint("Make sure that the clock is later than every ID this server has issued, then remove the file from the data directory."));
		check_io(CloseTransientFile(file) == 0, "close", MARK_PATH);
	}
	*writers = newest.writers;
	return newest.mark_ms;
}

static void
write_slots(int file, const char *path, int first, Slot slot)
{
	write_slot(file, path, first, slot);

	/* No need to panic: a retry writes the slot anew before it syncs. */
	check_io(pg_fsync(file) == 0, "sync", path);
	slot.is_copy = true;
	write_slot(file, path, 1 - first, slot);
	check_io(CloseTransientFile(file) == 0, "close", path);
}

/*
 * By rename, so that no crash leaves a file without a sound slot.
 * durable_rename() would sync the file twice more, while a caller waits.
 */
static void
create_file(Slot slot)
{
	int file = OpenTransientFile(MARK_TEMP_PATH,
								 O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY);

	check_io(file >= 0, "create", MARK_TEMP_PATH);
	write_slots(file, MARK_TEMP_PATH, 0, slot);
	check_io(rename(MARK_TEMP_PATH, MARK_PATH) == 0, "rename", MARK_TEMP_PATH);
	fsync_fname(".", true);
}

void
snowid_mark_file_write(int64 mark_ms, const SnowidWriters *writers)
{
	int file = OpenTransientFile(MARK_PATH, O_RDWR | PG_BINARY);
	Slot slot = {.mark_ms = mark_ms, .writers = *writers};
	Slot newest;
	int expendable;

	if (file < 0 && errno == ENOENT)
	{
		create_file(slot);
		return;
	}
	check_io(file >= 0, "open", MARK_PATH);
	(void) read_slots(file, &newest, &expendable);
	write_slots(file, MARK_PATH, expendable, slot);
}
