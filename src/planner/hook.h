/*
 * hook.h
 *		Where the planner calls snowid.
 */
#ifndef SNOWID_PLANNER_HOOK_H
#define SNOWID_PLANNER_HOOK_H

extern bool snowid_enable_rewrite;

extern void snowid_install_planner_hook(void);

#endif
