/*
 * segment.c
 *		Shared memory for a library that was not preloaded.
 *
 * It is a dynamic segment, because the slack in the main one cannot be relied
 * on: a transaction that takes many locks uses it up until the next restart.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "storage/dsm.h"
#include "storage/fd.h"

#include "base/compat.h"
#include "state/segment.h"

static void
explain_other_library(void *unused)
{
	if (geterrcode() == ERRCODE_INTERNAL_ERROR)
	{
		errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE);
		errdetail("Another version of snowid's library has been in use since the server started.");
		errhint("Restart the server.");
	}
}

/*
 * Two versions of the library with a counter each would repeat IDs.  So we hold
 * the name that 1.0 asks for, with no bytes, and PostgreSQL refuses whichever
 * version comes second for its size.  Returns whether the name was held already.
 */
static bool
claim_name(void)
{
	bool found = false;

	if (SNOWID_MAY_MEET_1_0)
		(void) ShmemInitStruct(SNOWID_SHARED_NAME, 0, &found);
	return found;
}

#ifdef SNOWID_HAVE_NAMED_SEGMENTS

/* Version 1.1 uses this name too, and its size is even. */
static void *
attach(Size size, void (*initialize)(void *))
{
	(void) claim_name();
	return snowid_named_segment(SNOWID_SHARED_NAME, size + 1, initialize);
}

#else

/*
 * With no names for segments, a file holds the handle.  It outlives the segment
 * and is overwritten in place, so that a full disk does not matter.
 */
#define HANDLE_PATH "snowid.segment"
#define HANDLE_OFFSET sizeof(dsm_handle) /* after that of version 1.1 */

typedef union Header
{
	uint64 magic; /* a stale handle could name someone else's segment */
	char pad[PG_CACHE_LINE_SIZE];
} Header;

#define SEGMENT_MAGIC UINT64CONST(0x536E6F7769643132)

static void
check_io(bool succeeded, const char *action)
{
	if (!succeeded)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not %s file \"%s\": %m", action, HANDLE_PATH),
				errhint("Check the data directory's permissions and free space, then try again."));
}

static dsm_segment *
attach_existing(int file)
{
	dsm_handle handle;
	ssize_t size = pread(file, &handle, sizeof(handle), HANDLE_OFFSET);
	dsm_segment *segment;

	check_io(size >= 0, "read");
	segment = size == sizeof(handle) ? dsm_attach(handle) : NULL;
	if (segment == NULL ||
		((Header *) dsm_segment_address(segment))->magic == SEGMENT_MAGIC)
		return segment;
	dsm_detach(segment);
	return NULL;
}

/* Until the segment is pinned, an error destroys it. */
static dsm_segment *
create(int file, Size size, void (*initialize)(void *))
{
	dsm_segment *segment = dsm_create(sizeof(Header) + size, 0);
	dsm_handle handle = dsm_segment_handle(segment);
	Header *header = dsm_segment_address(segment);

	/* A short write sets no errno, and means a full disk. */
	errno = ENOSPC;
	check_io(pwrite(file, &handle, sizeof(handle), HANDLE_OFFSET) ==
				 sizeof(handle),
			 "write");
	if (claim_name())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not find snowid's shared memory"),
				errdetail("Since the server started, another version of snowid's library has been in use, or file \"%s\" was removed or changed.",
						  HANDLE_PATH),
				errhint("Restart the server."));

	initialize(header + 1);
	header->magic = SEGMENT_MAGIC;
	dsm_pin_segment(segment);
	return segment;
}

static void *
attach(Size size, void (*initialize)(void *))
{
	int file = OpenTransientFile(HANDLE_PATH, O_RDWR | O_CREAT | PG_BINARY);
	dsm_segment *segment;

	check_io(file >= 0, "open");
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	segment = attach_existing(file);
	if (segment == NULL)
		segment = create(file, size, initialize);
	LWLockRelease(AddinShmemInitLock);
	check_io(CloseTransientFile(file) == 0, "close");

	dsm_pin_mapping(segment);
	return (Header *) dsm_segment_address(segment) + 1;
}

#endif

void *
snowid_attach_segment(Size size, void (*initialize)(void *))
{
	ErrorContextCallback context = {.previous = error_context_stack,
									.callback = explain_other_library};
	void *memory;

	error_context_stack = &context;
	memory = attach(size, initialize);
	error_context_stack = context.previous;
	return memory;
}
