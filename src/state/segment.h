/*
 * segment.h
 *		Shared memory for a library that was not preloaded.
 */
#ifndef SNOWID_SEGMENT_H
#define SNOWID_SEGMENT_H

/* The name in pg_shmem_allocations, which version 1.0 uses too. */
#define SNOWID_SHARED_NAME "snowid"

extern void *snowid_attach_segment(Size size, void (*initialize)(void *));

#endif
