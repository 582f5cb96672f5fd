/*
 * compat.h
 *		Every difference between PostgreSQL 14 and 19 that snowid meets.
 */
#ifndef SNOWID_COMPAT_H
#define SNOWID_COMPAT_H

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/guc_tables.h"
#include "utils/rel.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM < 140000
#error "snowid needs PostgreSQL 14 or later"
#endif

#if PG_VERSION_NUM >= 190000
#define SNOWID_MAY_MEET_1_0 false /* which did not build there */
#else
#define SNOWID_MAY_MEET_1_0 true
#define LWLockNewTrancheId(name) LWLockNewTrancheId()
#endif

#if PG_VERSION_NUM >= 180000
#define SNOWID_MODULE_MAGIC                                                    \
	PG_MODULE_MAGIC_EXT(.name = "snowid", .version = "1.2")
#define SNOWID_RUN_HOOK_PARAMETERS                                             \
	QueryDesc *query, ScanDirection direction, uint64 count
#define SNOWID_RUN_HOOK_ARGUMENTS query, direction, count
#else
#define SNOWID_MODULE_MAGIC PG_MODULE_MAGIC
#define SNOWID_RUN_HOOK_PARAMETERS                                             \
	QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define SNOWID_RUN_HOOK_ARGUMENTS query, direction, count, once
#endif

#if PG_VERSION_NUM >= 170000
#include "storage/dsm_registry.h"

#define SNOWID_HAVE_NAMED_SEGMENTS
#define snowid_local_xid(process) ((process)->vxid.lxid)
#define snowid_has_lock(tag, mode) LockHeldByMe(tag, mode, false)
#else
#define snowid_local_xid(process) ((process)->lxid)
#define snowid_has_lock LockHeldByMe
#define WaitEventExtensionNew(name) PG_WAIT_EXTENSION
#endif

#if PG_VERSION_NUM >= 190000
static inline void
snowid_call_initializer(void *segment, void *initialize)
{
	((void (*)(void *)) initialize)(segment);
}

#define snowid_named_segment(name, size, initialize)                           \
	GetNamedDSMSegment(name, size, snowid_call_initializer, &(bool){0},        \
					   initialize)
#else
#define snowid_named_segment(name, size, initialize)                           \
	GetNamedDSMSegment(name, size, initialize, &(bool){0})
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"

#define RelationGetLocator(relation) ((relation)->rd_locator)
#define snowid_find_setting(name) find_option(name, false, true, ERROR)
#define snowid_decode_datetime(...)                                            \
	DecodeDateTime(__VA_ARGS__, &(DateTimeErrorExtra){0})
#define snowid_function_aclcheck(...)                                          \
	object_aclcheck(ProcedureRelationId, __VA_ARGS__)
#define snowid_owns_table(table)                                               \
	object_ownercheck(RelationRelationId, table, GetUserId())
#else
typedef RelFileNode RelFileLocator;

#define RelationGetLocator(relation) ((relation)->rd_node)
#define snowid_decode_datetime DecodeDateTime
#define snowid_function_aclcheck pg_proc_aclcheck
#define snowid_owns_table(table) pg_class_ownercheck(table, GetUserId())

static inline struct config_generic *
snowid_find_setting(const char *name)
{
	struct config_generic **settings = get_guc_variables();

	for (int i = 0; i < GetNumConfigOptions(); i++)
	{
		if (pg_strcasecmp(settings[i]->name, name) == 0)
			return settings[i];
	}
	return NULL;
}
#endif

#if PG_VERSION_NUM >= 150000
#include "common/pg_prng.h"

#define snowid_set_string(value, text) ((value).sval = *makeString(text))
#define snowid_max_backends() MaxBackends
#define snowid_random() pg_prng_uint32(&pg_global_prng_state)

/* Have "request" called when the postmaster sizes shared memory. */
#define SNOWID_ON_SHMEM_REQUEST(request, previous)                             \
	((previous) = shmem_request_hook, shmem_request_hook = (request))
#else
#include "postmaster/autovacuum.h"
#include "replication/walsender.h"

/* MaxBackends is not set yet when shared memory is requested. */
#define snowid_max_backends()                                                  \
	(MaxConnections + autovacuum_max_workers + 1 + max_worker_processes +      \
	 max_wal_senders)
#define snowid_set_string(value, text) ((value) = *makeString(text))
#define snowid_random() ((uint32) random())
#define SNOWID_ON_SHMEM_REQUEST(request, previous) (request)()
#define MarkGUCPrefixReserved EmitWarningsOnPlaceholders
#endif

/* For the value that a 64-bit swap expects; 32-bit x86 would align it to 4. */
typedef uint64 SnowidExpected pg_attribute_aligned(8);

#if PG_VERSION_NUM >= 190000
#include "nodes/miscnodes.h"

/* The planner calls this hook for each relation, before it reads the quals. */
#define snowid_relation_hook build_simple_rel_hook
#define snowid_relation_hook_type build_simple_rel_hook_type
#define SNOWID_RELATION_HOOK_PARAMETERS                                        \
	PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte
#define SNOWID_RELATION_HOOK_ARGUMENTS root, rel, rte

/* These give an infinity for a value that timestamptz cannot hold. */
#define snowid_convert_date(date)                                              \
	date2timestamptz_safe(date,                                                \
						  (Node *) &(ErrorSaveContext){T_ErrorSaveContext})
#define snowid_convert_timestamp(timestamp)                                    \
	timestamp2timestamptz_safe(timestamp, (Node *) &(ErrorSaveContext){        \
											  T_ErrorSaveContext})
#else
typedef int SysCacheIdentifier;

#define snowid_relation_hook get_relation_info_hook
#define snowid_relation_hook_type get_relation_info_hook_type
#define SNOWID_RELATION_HOOK_PARAMETERS                                        \
	PlannerInfo *root, Oid table, bool inherited, RelOptInfo *rel
#define SNOWID_RELATION_HOOK_ARGUMENTS root, table, inherited, rel

#define snowid_convert_date(date) date2timestamptz_opt_overflow(date, &(int){0})
#define snowid_convert_timestamp(timestamp)                                    \
	timestamp2timestamptz_opt_overflow(timestamp, &(int){0})
#endif

#if PG_VERSION_NUM >= 160000
/* TZ, DTZ, DYNTZ, or UNKNOWN_FIELD if the name is no abbreviation. */
static inline int
snowid_zone_abbreviation_type(char *name)
{
	int type;

	return DecodeTimezoneAbbrev(0, name, &type, &(int){0}, &(pg_tz *){NULL},
								&(DateTimeErrorExtra){0}) == 0
			   ? type
			   : DYNTZ;
}
#else
#define snowid_zone_abbreviation_type(name)                                    \
	DecodeTimezoneAbbrev(0, name, &(int){0}, &(pg_tz *){NULL})
#endif

/* What a Var of a range table entry for GROUP BY stands for. */
#if PG_VERSION_NUM >= 180000
#define snowid_group_expressions(entry) ((entry)->groupexprs)
#else
#define snowid_group_expressions(entry) NIL
#endif

#if PG_VERSION_NUM >= 190000
#define SNOWID_PLANNER_HOOK_PARAMETERS                                         \
	Query *query, const char *text, int options, ParamListInfo parameters,     \
		struct ExplainState *explain
#define SNOWID_PLANNER_HOOK_ARGUMENTS query, text, options, parameters, explain
#define snowid_begin_table_scan(table, snapshot)                               \
	table_beginscan(table, snapshot, 0, NULL, SO_NONE)
#else
#define SNOWID_PLANNER_HOOK_PARAMETERS                                         \
	Query *query, const char *text, int options, ParamListInfo parameters
#define SNOWID_PLANNER_HOOK_ARGUMENTS query, text, options, parameters
#define snowid_begin_table_scan(table, snapshot)                               \
	table_beginscan(table, snapshot, 0, NULL)
#endif

#if PG_VERSION_NUM >= 170000
#define snowid_sets_expression(command) ((command)->subtype == AT_SetExpression)
#define snowid_merge_join_condition(query) ((query)->mergeJoinCondition)
#else
#define snowid_sets_expression(command) false
#define snowid_merge_join_condition(query) NULL
#endif

#if PG_VERSION_NUM >= 150000
/* The conditions of a MERGE that are not in its join tree. */
static inline List *
snowid_merge_conditions(const Query *query)
{
	List *conditions = list_make1(snowid_merge_join_condition(query));
	ListCell *cell;

	foreach (cell, query->mergeActionList)
		conditions = lappend(conditions, lfirst_node(MergeAction, cell)->qual);
	return conditions;
}

/* Adds conditions to the actions that change a row.  False if it is no MERGE. */
static inline bool
snowid_guard_merge_actions(Query *query, List *guards)
{
	ListCell *cell;

	foreach (cell, query->mergeActionList)
	{
		MergeAction *action = lfirst(cell);

		if (action->commandType == CMD_UPDATE ||
			action->commandType == CMD_DELETE)
			action->qual =
				(Node *) list_concat_copy((List *) action->qual, guards);
	}
	return query->commandType == CMD_MERGE;
}
#else
#define snowid_merge_conditions(query) NIL
#define snowid_guard_merge_actions(query, guards) false
#endif

#if PG_VERSION_NUM >= 160000
#define snowid_make_restriction(root, clause, level)                           \
	make_restrictinfo(root, clause, true, false, false, false, level, NULL,    \
					  NULL, NULL)

/* A strict expression is NULL by itself wherever its placeholder would be. */
#define snowid_unwrap_placeholder(placeholder)                                 \
	add_nulling_relids((Node *) (placeholder)->phexpr, (placeholder)->phrels,  \
					   (placeholder)->phnullingrels)
#else
#define snowid_make_restriction(root, clause, level)                           \
	make_restrictinfo(root, clause, true, false, false, level, NULL, NULL, NULL)
#define snowid_unwrap_placeholder(placeholder) ((placeholder)->phexpr)
#endif

/* Minor releases before November 2024 lack it. */
#ifndef GUC_ALLOW_IN_PARALLEL
#define GUC_ALLOW_IN_PARALLEL 0
#endif

#endif
