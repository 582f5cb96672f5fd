/*
 * snowid.c
 *		Snowflake IDs for PostgreSQL: module entry and the generator's SQL
 *		functions.  src/README.md has a map of the rest.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"

#include "base/compat.h"
#include "base/functions.h"
#include "checks/statement.h"
#include "generator/generator.h"
#include "horizon/prepared.h"
#include "horizon/readers.h"
#include "horizon/slots.h"
#include "layout/type.h"
#include "mark/server.h"
#include "mark/writer.h"
#include "planner/hook.h"
#include "registry/lease.h"
#include "registry/worker.h"
#include "state/settings.h"

#define MAX_BATCH 10000000
#define HUGE_PAGE_SIZE ((Size) 2 << 20)

SNOWID_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static shmem_startup_hook_type next_startup;

static void
install_hooks(void)
{
	snowid_install_planner_hook();
	snowid_watch_planning();
	snowid_watch_statements();
}

/* Citus, if it is preloaded later, refuses some earlier hooks and drops others.
 */
static void
install_hooks_last(void)
{
	static bool done; /* a restart after a crash comes here again */

	if (next_startup != NULL)
		next_startup();
	if (!done)
		install_hooks();
	done = true;
}

void
_PG_init(void)
{
	static SnowidPart *const parts[] = {
		&snowid_counters_part, &snowid_clock_part,	 &snowid_server_part,
		&snowid_writer_part,   &snowid_lease_part,	 &snowid_slots_part,
		&snowid_prepared_part, &snowid_activity_part};

	snowid_was_preloaded = debug_query_string == NULL;
	DefineCustomBoolVariable("snowid.enable_rewrite",
							 "Lets queries on a key's time or public ID use the key.",
							 NULL, &snowid_enable_rewrite, true, PGC_USERSET,
							 GUC_EXPLAIN, NULL, NULL, NULL);
	snowid_define_settings();
	snowid_define_shared(parts, lengthof(parts));
	snowid_watch_transactions();
	if (!process_shared_preload_libraries_in_progress)
	{
		install_hooks();
		return;
	}
	next_startup = shmem_startup_hook;
	shmem_startup_hook = install_hooks_last;
	if (snowid_uses_registry())
		snowid_register_lease_worker();
}

/* Each call site has a generator, which lives as long as its plan runs. */
static pg_noinline SnowidGenerator *
reset_generator(FmgrInfo *call_site, const SnowidLayout *layout)
{
	SnowidGenerator *generator = call_site->fn_extra;

	if (generator == NULL)
		generator =
			MemoryContextAlloc(call_site->fn_mcxt, sizeof(SnowidGenerator));
	*generator = (SnowidGenerator){.layout = *layout};
	call_site->fn_extra = generator;
	return generator;
}

PG_FUNCTION_INFO_V1(snowid_next);
Datum
snowid_next(PG_FUNCTION_ARGS)
{
	SnowidGenerator *generator = fcinfo->flinfo->fn_extra;

	if (unlikely(generator == NULL))
		generator = reset_generator(fcinfo->flinfo, snowid_default_layout());
	PG_RETURN_INT64(snowid_generate(generator));
}

PG_FUNCTION_INFO_V1(snowid_next_in_layout);
Datum
snowid_next_in_layout(PG_FUNCTION_ARGS)
{
	const SnowidLayout *layout = PG_GETARG_LAYOUT(0);
	SnowidGenerator *generator = fcinfo->flinfo->fn_extra;

	if (unlikely(generator == NULL ||
				 memcmp(layout, &generator->layout, sizeof(SnowidLayout)) != 0))
		generator = reset_generator(fcinfo->flinfo, layout);
	PG_RETURN_INT64(snowid_generate(generator));
}

/* Faulting a large array in by small pages costs far more than filling it. */
static void
prefer_huge_pages(char *start, Size size)
{
#ifdef MADV_HUGEPAGE
	uintptr_t from = TYPEALIGN(HUGE_PAGE_SIZE, start);
	uintptr_t until = TYPEALIGN_DOWN(HUGE_PAGE_SIZE, start + size);

	if (from < until)
		(void) madvise((void *) from, until - from, MADV_HUGEPAGE);
#endif
}

/* Unlike construct_array(), needs no second copy of the elements. */
static ArrayType *
allocate_id_array(int count)
{
	Size size = ARR_OVERHEAD_NONULLS(1) + count * sizeof(int64);
	ArrayType *array = palloc(size);

	prefer_huge_pages((char *) array, size);
	SET_VARSIZE(array, size);
	array->ndim = 1;
	array->dataoffset = 0;
	array->elemtype = INT8OID;
	ARR_DIMS(array)[0] = count;
	ARR_LBOUND(array)[0] = 1;
	return array;
}

PG_FUNCTION_INFO_V1(snowid_next_batch);
Datum
snowid_next_batch(PG_FUNCTION_ARGS)
{
	int count = PG_GETARG_INT32(0);
	SnowidGenerator generator = {.layout = *PG_GETARG_LAYOUT(1)};
	int shift = generator.layout.sequence.shift;
	ArrayType *array;
	int64 *ids;

	if (count < 0 || count > MAX_BATCH)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot generate a batch of %d IDs", count),
				errhint("Ask for 0 to %d IDs at a time.", MAX_BATCH));
	if (count == 0)
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(INT8OID));

	array = allocate_id_array(count);
	ids = (int64 *) ARR_DATA_PTR(array);
	for (int64 done = 0; done < count;)
	{
		int64 run = count - done;
		int64 first = snowid_generate_run(&generator, &run);

		for (int64 i = 0, length = run; i < length; i++)
			ids[done + i] = first + (i << shift);
		done += run;
	}
	PG_RETURN_ARRAYTYPE_P(array);
}
