/*
 * horizon.h
 *		What holds the horizon back, for the status.
 */
#ifndef SNOWID_HORIZON_H
#define SNOWID_HORIZON_H

typedef struct SnowidHolder
{
	int64 ms; /* of its earliest ID; PG_INT64_MAX if there is no holder */
	int pid;
	TransactionId prepared_xid;
} SnowidHolder;

extern SnowidHolder snowid_earliest_holder(void);

#endif
