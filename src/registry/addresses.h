/*
 * addresses.h
 *		The places where snowid.registry says that the registry may be.
 */
#ifndef SNOWID_REGISTRY_ADDRESSES_H
#define SNOWID_REGISTRY_ADDRESSES_H

#include "libpq-fe.h"
#include "nodes/pg_list.h"

/* libpq's options of these names, for one server.  Each may be empty. */
typedef struct SnowidAddress
{
	const char *host;
	const char *hostaddr;
	const char *port;
	int connect_timeout_s;
} SnowidAddress;

extern List *snowid_registry_addresses(void);
extern PGconn *snowid_registry_start_connection(const SnowidAddress *address);

#endif
