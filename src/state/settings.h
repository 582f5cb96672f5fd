/*
 * settings.h
 *		The snowid.* settings.
 */
#ifndef SNOWID_SETTINGS_H
#define SNOWID_SETTINGS_H

#include "core/steps.h"

/* Not for people to set; see mark/resets.c. */
#define SNOWID_RESETS_SETTING "snowid.clock_resets"

#define SNOWID_MAX_IDENTITY ((1 << SNOWID_MAX_IDENTITY_BITS) - 1)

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
extern void snowid_require_generation(void);

static inline bool
snowid_uses_registry(void)
{
	return snowid_settings.registry[0] != '\0';
}

/* The most that a burst, a restart and a long tick together put IDs ahead. */
static inline int64
snowid_ordinary_lead_ms(void)
{
	return (int64) snowid_settings.max_drift_ms + SNOWID_HEADROOM_MS +
		   MSECS_PER_SECOND;
}

#endif
