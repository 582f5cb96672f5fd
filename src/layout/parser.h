/*
 * parser.h
 *		Reading and writing layout definitions.
 */
#ifndef SNOWID_LAYOUT_TEXT_H
#define SNOWID_LAYOUT_TEXT_H

#include "layout/layout.h"

/* In bytes. */
#define SNOWID_MAX_LAYOUT_TEXT 1000

/* parser.c */
extern char *snowid_normalize_layout_text(const char *input);
extern SnowidLayout snowid_parse_definition(const char *normal);
extern char *snowid_format_definition(const SnowidLayout *layout);

/* epoch.c */
extern const char *snowid_parse_epoch(const char *normal, int64 *epoch_ms);
extern char *snowid_format_time(int64 ms);

#endif
