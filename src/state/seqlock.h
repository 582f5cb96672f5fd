/*
 * seqlock.h
 *		A lock that readers do not take, so that they hold no writer up.
 *
 * It is a version number, and odd during a change.  A reader copies the data,
 * and starts again if the version has moved.  As under a spinlock, a change
 * must be a few instructions that cannot fail.
 */
#ifndef SNOWID_SEQLOCK_H
#define SNOWID_SEQLOCK_H

#include "port/atomics.h"
#include "storage/s_lock.h"

static inline uint32
snowid_begin_read(pg_atomic_uint32 *lock)
{
	uint32 version = pg_atomic_read_u32(lock);

	if (unlikely(version % 2))
	{
		SpinDelayStatus delay;

		init_local_spin_delay(&delay);
		while ((version = pg_atomic_read_u32(lock)) % 2)
			perform_spin_delay(&delay);
		finish_spin_delay(&delay);
	}
	pg_read_barrier();
	return version;
}

static inline bool
snowid_must_reread(pg_atomic_uint32 *lock, uint32 version)
{
	pg_read_barrier();
	return pg_atomic_read_u32(lock) != version;
}

/* Both ends of a change are full memory barriers. */
static inline bool
snowid_try_change(pg_atomic_uint32 *lock, uint32 version)
{
	return pg_atomic_compare_exchange_u32(lock, &version, version + 1);
}

static inline void
snowid_begin_change(pg_atomic_uint32 *lock)
{
	while (!snowid_try_change(lock, snowid_begin_read(lock)))
		;
}

static inline void
snowid_end_change(pg_atomic_uint32 *lock)
{
	pg_atomic_fetch_add_u32(lock, 1);
}

#endif
