/*
 * shared.h
 *		Shared memory, in parts that each belong to one file.
 */
#ifndef SNOWID_SHARED_H
#define SNOWID_SHARED_H

#include "port/atomics.h"

typedef struct SnowidPart
{
	Size size;
	Size (*extra_size)(void); /* what depends on the settings; may be NULL */

	/* Gets zeroed memory.  Must not fail: the next backend would trust it. */
	void (*initialize)(void *memory);
	void *address;
} SnowidPart;

extern void snowid_define_shared(SnowidPart *const *parts, int count);
extern void snowid_attach_shared(void);

static inline void *
snowid_shared(const SnowidPart *part)
{
	if (unlikely(part->address == NULL))
		snowid_attach_shared();
	return part->address;
}

static inline int64
snowid_atomic_read(pg_atomic_uint64 *atomic)
{
	return (int64) pg_atomic_read_u64(atomic);
}

#endif
