/*
 * client.c
 *		One query to the registry, without blocking.
 *
 * Each call has a connection of its own.  Lasting ones would use up the
 * registry's slots and hold up its smart shutdown, for ever if the registry is
 * this same server.
 */
#include "postgres.h"

#include "libpq-fe.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"

#include "base/compat.h"
#include "base/time_units.h"
#include "registry/client.h"
#include "state/clock.h"
#include "state/settings.h"

#define NO_ANSWER "the registry did not answer in time"

typedef struct Call
{
	PGconn *connection;
	int64 deadline_us;
	bool ends_on_shutdown;
	const char *warning;
} Call;

/*
 * Whether an option has swallowed some of the password, as after an empty
 * "dbname=", or a raw "@" or "/" in a URI's password.
 */
static bool
holds_stray_password(const PQconninfoOption *option, bool is_uri)
{
	if (option->val == NULL || strstr(option->keyword, "password") != NULL)
		return false;
	return strstr(option->val, "password=") != NULL ||
		   (is_uri && strchr(option->val, '@') != NULL &&
			(strcmp(option->keyword, "host") == 0 ||
			 strcmp(option->keyword, "port") == 0 ||
			 strcmp(option->keyword, "dbname") == 0));
}

/* libpq's errors quote a malformed string, and the values of most options. */
static bool
is_well_formed(const char *conninfo)
{
	PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
	bool is_uri = strstr(conninfo, "://") != NULL;
	bool well_formed = options != NULL;

	for (PQconninfoOption *option = options; well_formed && option->keyword;
		 option++)
		well_formed = !holds_stray_password(option, is_uri);
	PQconninfoFree(options);
	return well_formed;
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

/* False if time ran out, or the server is stopping. */
static bool
await_socket(const Call *call, int events)
{
	for (;;)
	{
		int64 remaining_ms =
			(call->deadline_us - snowid_monotonic_us()) / USECS_PER_MS;

		if (remaining_ms <= 0 ||
			(call->ends_on_shutdown && ShutdownRequestPending))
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
	return psprintf("could not reach the registry: %s",
					pchomp(PQerrorMessage(call->connection)));
}

static const char *
connect_to_registry(Call *call)
{
	/* Defaults come first, so that the connection string overrides them. */
	const char *keywords[] = {"fallback_application_name", "tcp_user_timeout",
							  "dbname", NULL};
	const char *values[] = {"snowid", "3000", snowid_settings.registry, NULL};
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;

	call->connection = PQconnectStartParams(keywords, values, true);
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
	PQsetNoticeReceiver(call->connection, note_warning, call);
	return NULL;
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
receive(const Call *call, int reply_count, int64 *reply)
{
	const char *failure = NULL;

	while (failure == NULL)
	{
		PGresult *result;

		while (PQisBusy(call->connection))
		{
			if (!await_socket(call, WL_SOCKET_READABLE))
				return NO_ANSWER;
			if (!PQconsumeInput(call->connection))
				return connection_failure(call);
		}
		result = PQgetResult(call->connection);
		if (result == NULL)
			break;
		failure = read_result(call, result, reply_count, reply);
		PQclear(result);
	}
	return failure;
}

/*
 * Run a query that returns one row, and put its first columns in "reply".
 * Returns NULL, or what went wrong in words that are safe to show anyone.
 */
const char *
snowid_registry_call(const char *query, int parameter_count,
					 const char *const *parameters, int reply_count,
					 int64 *reply, int timeout_ms)
{
	Call call = {.deadline_us =
					 snowid_monotonic_us() + timeout_ms * USECS_PER_MS,
				 .ends_on_shutdown = !ShutdownRequestPending};
	const char *failure;

	if (!is_well_formed(snowid_settings.registry))
		return "snowid.registry is not a valid connection string";

	/* Sending cannot block: the query fits in a new socket's buffer. */
	failure = connect_to_registry(&call);
	if (failure == NULL)
		failure = PQsendQueryParams(call.connection, query, parameter_count,
									NULL, parameters, NULL, NULL, 0)
					  ? receive(&call, reply_count, reply)
					  : connection_failure(&call);
	PQfinish(call.connection);
	return failure != NULL ? failure : call.warning;
}
