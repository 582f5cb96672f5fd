/*
 * settings.h
 *		The snowid.* settings.
 */
#ifndef SNOWID_SETTINGS_H
#define SNOWID_SETTINGS_H

#include "layout/layout.h"

typedef struct SnowidSettings
{
	int worker_id;
	int datacenter_id;
	int max_drift_ms;
	int max_clock_skew_s;
	char *registry;
	int registry_lease_s;
	int registry_min_worker_id;
	int registry_max_worker_id;
} SnowidSettings;

extern SnowidSettings snowid_settings;

extern void snowid_define_settings(void);
extern const char *snowid_rejected_setting(void);

static inline bool
snowid_uses_registry(void)
{
	return snowid_settings.registry[0] != '\0';
}

#endif
