/*
 * client.h
 *		Queries to the registry, without blocking.
 */
#ifndef SNOWID_REGISTRY_CLIENT_H
#define SNOWID_REGISTRY_CLIENT_H

extern const char *snowid_registry_call(const char *query, int parameter_count,
										const char *const *parameters,
										int reply_count, int64 *reply,
										int timeout_ms);
extern void snowid_registry_hang_up(void);
extern void snowid_registry_sleep(int64 duration_ms);

#endif
