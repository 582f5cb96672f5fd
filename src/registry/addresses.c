/*
 * addresses.c
 *		The places where snowid.registry says that the registry may be.
 *
 * libpq moves on from a server that hangs only when it is allowed to block.  So
 * we take the list of hosts apart, and give libpq one address at a time.
 */
#include "postgres.h"

#include <netdb.h>

#include "common/ip.h"

#include "registry/addresses.h"
#include "state/settings.h"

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

static const char *
value_of(const PQconninfoOption *options, const char *keyword)
{
	for (; options->keyword != NULL; options++)
	{
		if (options->val != NULL && strcmp(options->keyword, keyword) == 0)
			return options->val;
	}
	return "";
}

/* Splits at commas, as libpq does.  There is always one item at least. */
static List *
items_of(const char *list)
{
	List *items = NIL;

	do
	{
		size_t length = strcspn(list, ",");

		items = lappend(items, pnstrdup(list, length));
		list += length;
	} while (*list++ == ',');
	return items;
}

/* A single item serves every host. */
static bool
serves(const List *items, int host_count)
{
	return list_length(items) == 1 || list_length(items) == host_count;
}

static const char *
item_for(const List *items, int host)
{
	return list_nth(items, list_length(items) == 1 ? 0 : host);
}

static List *
append_address(List *addresses, SnowidAddress address)
{
	SnowidAddress *copy = palloc(sizeof(SnowidAddress));

	*copy = address;
	return lappend(addresses, copy);
}

/* A name that cannot be looked up is kept, for libpq to say why. */
static List *
append_host(List *addresses, SnowidAddress address)
{
	struct addrinfo hint = {.ai_socktype = SOCK_STREAM};
	struct addrinfo *found;

	if (address.hostaddr[0] != '\0' || address.host[0] == '\0' ||
		is_unixsock_path(address.host) ||
		pg_getaddrinfo_all(address.host, NULL, &hint, &found) != 0)
		return append_address(addresses, address);

	for (struct addrinfo *each = found; each != NULL; each = each->ai_next)
	{
		char numeric[NI_MAXHOST];

		(void) pg_getnameinfo_all((struct sockaddr_storage *) each->ai_addr,
								  (int) each->ai_addrlen, numeric,
								  sizeof(numeric), NULL, 0, NI_NUMERICHOST);
		address.hostaddr = pstrdup(numeric);
		addresses = append_address(addresses, address);
	}
	pg_freeaddrinfo_all(hint.ai_family, found);
	return addresses;
}

/*
 * The options with those of a service file and the environment.  Only a
 * connection has them, and a bad sslmode ends it before it reaches a server.
 */
static PQconninfoOption *
effective_options(void)
{
	const char *keywords[] = {"dbname", "sslmode", NULL};
	const char *values[] = {snowid_settings.registry, "invalid", NULL};
	PGconn *connection = PQconnectStartParams(keywords, values, true);
	PQconninfoOption *options = PQconninfo(connection);

	PQfinish(connection);
	if (options == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	return options;
}

/* A list of SnowidAddress, or NIL if the connection string is not valid. */
List *
snowid_registry_addresses(void)
{
	PQconninfoOption *options;
	List *hosts;
	List *hostaddrs;
	List *ports;
	int count;
	int timeout_s;
	List *addresses = NIL;

	if (!is_well_formed(snowid_settings.registry))
		return NIL;
	options = effective_options();
	hosts = items_of(value_of(options, "host"));
	hostaddrs = items_of(value_of(options, "hostaddr"));
	ports = items_of(value_of(options, "port"));
	timeout_s = (int) strtol(value_of(options, "connect_timeout"), NULL, 10);
	PQconninfoFree(options);

	count = Max(list_length(hosts), list_length(hostaddrs));
	if (!serves(hosts, count) || !serves(hostaddrs, count) ||
		!serves(ports, count))
		return NIL;
	for (int i = 0; i < count; i++)
		addresses = append_host(addresses,
								(SnowidAddress){item_for(hosts, i),
												item_for(hostaddrs, i),
												item_for(ports, i), timeout_s});
	return addresses;
}

PGconn *
snowid_registry_start_connection(const SnowidAddress *address)
{
	/* Later values override earlier ones, unless they are empty. */
	const char *keywords[] = {"fallback_application_name",
							  "tcp_user_timeout",
							  "target_session_attrs",
							  "dbname",
							  "host",
							  "hostaddr",
							  "port",
							  NULL};
	const char *values[] = {"snowid",
							"3000",
							"primary",
							snowid_settings.registry,
							address->host,
							address->hostaddr,
							address->port[0] != '\0' ? address->port
													 : DEF_PGPORT_STR,
							NULL};

	return PQconnectStartParams(keywords, values, true);
}
