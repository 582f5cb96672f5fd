/*
 * shared.c
 *		Creating and finding snowid's shared memory.
 *
 * The postmaster creates it if snowid is preloaded, and otherwise the first
 * backend that needs it.
 */
#include "postgres.h"

#include "base/compat.h"
#include "state/segment.h"
#include "state/shared.h"

static SnowidPart *const *parts;
static int part_count;
static void (*previous_request_hook)(void);
static shmem_startup_hook_type previous_startup_hook;

/* Where a part starts, or with "part_count" where the last one ends. */
static Size
offset_of(int part)
{
	Size offset = 0;

	for (int i = 0; i < part; i++)
		offset += CACHELINEALIGN(parts[i]->size + (parts[i]->extra_size != NULL
													   ? parts[i]->extra_size()
													   : 0));
	return offset;
}

static void
initialize(void *memory)
{
	memset(memory, 0, offset_of(part_count));
	for (int i = 0; i < part_count; i++)
		parts[i]->initialize((char *) memory + offset_of(i));
}

static void
locate_parts(char *memory)
{
	for (int i = 0; i < part_count; i++)
		parts[i]->address = memory + offset_of(i);
}

static void
request_space(void)
{
	if (previous_request_hook)
		previous_request_hook();
	RequestAddinShmemSpace(offset_of(part_count));
}

static void
create_at_startup(void)
{
	void *memory;
	bool found;

	if (previous_startup_hook)
		previous_startup_hook();
	memory = ShmemInitStruct(SNOWID_SHARED_NAME, offset_of(part_count), &found);
	if (!found)
		initialize(memory);
	locate_parts(memory);
}

void
snowid_define_shared(SnowidPart *const *all_parts, int count)
{
	parts = all_parts;
	part_count = count;
	if (process_shared_preload_libraries_in_progress)
	{
		SNOWID_ON_SHMEM_REQUEST(request_space, previous_request_hook);
		previous_startup_hook = shmem_startup_hook;
		shmem_startup_hook = create_at_startup;
	}
}

void
snowid_attach_shared(void)
{
	locate_parts(snowid_attach_segment(offset_of(part_count), initialize));
}
