/*
 * client.c
 *		Queries to the registry, without blocking.
 *
 * Each call makes a new connection, and so follows a failover and notices a
 * shutdown.  The last one stays open as a spare, for when the registry has no
 * connections left.  Any other failure closes it, so that it does not hold up
 * a smart shutdown for longer than one renewal.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"

#include "base/compat.h"
#include "base/time_units.h"
#include "registry/addresses.h"
#include "registry/client.h"
#include "state/clock.h"

#define NO_ANSWER "the registry did not answer in time"

/* How libpq reports SQLSTATE too_many_connections, in any language. */
#define TOO_MANY_CONNECTIONS " 53300: "

/* How long one of several addresses gets, unless connect_timeout is set. */
#define MIN_TURN_MS 2000
#define MAX_TURN_MS 8000

/* A call that a shutdown cut short would cost the spare, and so the release. */
#define SHUTDOWN_GRACE_US USECS_PER_SEC

typedef struct Call
{
	PGconn *connection;
	int64 deadline_us;
	int64 shutdown_deadline_us;
	const char *warning;
} Call;

static PGconn *spare;

/* The address to try first: the last that answered, or the next if it hung. */
static int first_address;

/* The members' connections, and three limits on them. */
static const char *const room_query =
	"SELECT (SELECT pg_catalog.count(*) FROM pg_catalog.pg_stat_activity"
	"  WHERE application_name OPERATOR(pg_catalog.=) pg_catalog.current_setting('application_name')"
	"  OR query OPERATOR(pg_catalog.=) pg_catalog.current_query()),"
	" pg_catalog.current_setting('max_connections'), rolconnlimit, datconnlimit,"
	" pg_catalog.set_config('idle_session_timeout', '0', false)"
	" FROM pg_catalog.pg_roles, pg_catalog.pg_database"
	" WHERE rolname OPERATOR(pg_catalog.=) session_user"
	" AND datname OPERATOR(pg_catalog.=) pg_catalog.current_database()";

static void
allow(Call *call, int64 timeout_ms)
{
	call->deadline_us = snowid_monotonic_us() + timeout_ms * USECS_PER_MS;
}

/* A commit that gave up on its synchronous standby succeeds, with a warning. */
static void
note_warning(void *call, const PGresult *notice)
{
	const char *severity =
		PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);

	if (severity != NULL && strcmp(severity, "WARNING") == 0)
		((Call *) call)->warning =
			psprintf("the registry warned: %s",
					 PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

/* False if time ran out. */
static bool
await_socket(Call *call, int events)
{
	for (;;)
	{
		int64 now_us = snowid_monotonic_us();
		int64 remaining_ms;

		if (ShutdownRequestPending)
			call->shutdown_deadline_us =
				Min(call->shutdown_deadline_us, now_us + SHUTDOWN_GRACE_US);
		remaining_ms =
			(Min(call->deadline_us, call->shutdown_deadline_us) - now_us) /
			USECS_PER_MS;
		if (remaining_ms <= 0)
			return false;
		if (WaitLatchOrSocket(MyLatch,
							  events | WL_LATCH_SET | WL_TIMEOUT |
								  WL_EXIT_ON_PM_DEATH,
							  PQsocket(call->connection), remaining_ms,
							  PG_WAIT_EXTENSION) &
			events)
			return true;
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

static const char *
connection_failure(const Call *call)
{
	const char *message = PQerrorMessage(call->connection);
	const char *full = strstr(message, TOO_MANY_CONNECTIONS);

	/* With SSL to fall back from, libpq reports two attempts. */
	return psprintf("could not reach the registry: %.*s",
					(int) (full != NULL ? full - message + strcspn(full, "\n")
										: strcspn(message, "\n")),
					message);
}

/* Leaves a connection in "call" even if it fails. */
static const char *
connect_to_address(Call *call, const SnowidAddress *address)
{
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;

	call->connection = snowid_registry_start_connection(address);
	PQsetErrorVerbosity(call->connection, PQERRORS_VERBOSE);
	while (status != PGRES_POLLING_OK)
	{
		if (PQstatus(call->connection) == CONNECTION_BAD)
			return connection_failure(call);
		if (!await_socket(call, status == PGRES_POLLING_READING
									? WL_SOCKET_READABLE
									: WL_SOCKET_WRITEABLE))
			return NO_ANSWER;
		status = PQconnectPoll(call->connection);
	}
	return NULL;
}

/* On failure there is no connection, and every address's reason is returned. */
static const char *
connect_to_registry(Call *call, int timeout_ms)
{
	static int turn_ms = MIN_TURN_MS;
	List *addresses = snowid_registry_addresses();
	int count = list_length(addresses);
	int64 end_us = snowid_monotonic_us() + timeout_ms * USECS_PER_MS;
	const char *failures = NULL;

	if (addresses == NIL)
		return "snowid.registry is not a valid connection string";

	for (int i = 0; i < count && (i == 0 || snowid_monotonic_us() < end_us);
		 i++)
	{
		const SnowidAddress *address =
			list_nth(addresses, first_address % count);
		const char *failure;

		if (address->connect_timeout_s > 0)
			allow(call, address->connect_timeout_s * MSECS_PER_SECOND);
		else
			allow(call, count > 1 ? turn_ms : timeout_ms);
		call->deadline_us = Min(call->deadline_us, end_us);

		failure = connect_to_address(call, address);
		if (failure == NULL)
		{
			turn_ms = MIN_TURN_MS;
			return NULL;
		}
		PQfinish(call->connection);
		call->connection = NULL;
		failures = i == 0 ? failure : psprintf("%s; %s", failures, failure);
		first_address = (first_address + 1) % count;
	}

	/* The registry may only be slow. */
	if (strstr(failures, NO_ANSWER) != NULL)
		turn_ms = Min(2 * turn_ms, MAX_TURN_MS);
	return failures;
}

static const char *
read_result(const Call *call, const PGresult *result, int reply_count,
			int64 *reply)
{
	const char *refusal = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	if (refusal != NULL)
		return psprintf("the registry refused: %s", refusal);
	if (PQresultStatus(result) != PGRES_TUPLES_OK)
		return connection_failure(call);
	if (PQntuples(result) != 1 || PQnfields(result) < reply_count)
		return "the registry's answer has an unexpected shape";

	for (int i = 0; i < reply_count; i++)
		reply[i] = strtoll(PQgetvalue(result, 0, i), NULL, 10);
	return NULL;
}

/* Reads to the end: the row arrives before the commit, which may yet fail. */
static const char *
receive(Call *call, int reply_count, int64 *reply)
{
	const char *failure = NULL;

	for (;;)
	{
		PGresult *result;

		while (PQisBusy(call->connection))
		{
			if (!await_socket(call, WL_SOCKET_READABLE))
				return NO_ANSWER;
			if (!PQconsumeInput(call->connection))
				return failure != NULL ? failure : connection_failure(call);
		}
		result = PQgetResult(call->connection);
		if (result == NULL)
			return failure;
		if (failure == NULL)
			failure = read_result(call, result, reply_count, reply);
		PQclear(result);
	}
}

/* Sending cannot block: the query fits in an idle socket's buffer. */
static const char *
run(Call *call, const char *query, int parameter_count,
	const char *const *parameters, int reply_count, int64 *reply)
{
	PQsetNoticeReceiver(call->connection, note_warning, call);
	if (!PQsendQueryParams(call->connection, query, parameter_count, NULL,
						   parameters, NULL, NULL, 0))
		return connection_failure(call);
	return receive(call, reply_count, reply);
}

/*
 * Members keep at most half of the connections allowed, so that a fleet of any
 * size can take turns with the rest.
 */
static bool
has_room_for_spare(Call *call)
{
	int64 reply[4];
	int64 others;

	if (run(call, room_query, 0, NULL, lengthof(reply), reply) != NULL)
		return false;
	others = reply[0] - (spare != NULL ? 2 : 1);
	for (size_t i = 1; i < lengthof(reply); i++)
	{
		if (reply[i] >= 0 && others >= reply[i] / 2)
			return false;
	}
	return true;
}

/*
 * Run a query that returns one row, and put its first columns in "reply".
 * Connecting and the query may each take "timeout_ms".  Returns NULL, or what
 * went wrong in words that are safe to show anyone.
 */
const char *
snowid_registry_call(const char *query, int parameter_count,
					 const char *const *parameters, int reply_count,
					 int64 *reply, int timeout_ms)
{
	Call call = {.shutdown_deadline_us = PG_INT64_MAX};
	const char *failure = connect_to_registry(&call, timeout_ms);
	bool on_spare = failure != NULL && spare != NULL &&
					strstr(failure, TOO_MANY_CONNECTIONS) != NULL;
	bool keep = false;

	if (on_spare)
	{
		call.connection = spare;
		spare = NULL;
	}
	if (call.connection != NULL)
	{
		allow(&call, timeout_ms);
		failure =
			run(&call, query, parameter_count, parameters, reply_count, reply);
		if (failure == NULL)
			failure = call.warning;

		if (PQtransactionStatus(call.connection) != PQTRANS_IDLE)
			first_address++;
		else
			keep = on_spare || has_room_for_spare(&call);
	}

	snowid_registry_hang_up();
	if (keep)
		spare = call.connection;
	else
		PQfinish(call.connection);
	return failure;
}

void
snowid_registry_hang_up(void)
{
	PQfinish(spare);
	spare = NULL;
}

/* Sleep on the latch.  Losing the spare ends that too, to get another in time. */
void
snowid_registry_sleep(int64 duration_ms)
{
	(void) WaitLatchOrSocket(MyLatch,
							 WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH |
								 (spare != NULL ? WL_SOCKET_READABLE : 0),
							 PQsocket(spare), duration_ms, PG_WAIT_EXTENSION);
}
