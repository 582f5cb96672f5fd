/*
 * new_columns.h
 *		What happens when a table gets a generated column of a key's time.
 */
#ifndef SNOWID_NEW_COLUMNS_H
#define SNOWID_NEW_COLUMNS_H

extern void snowid_watch_new_columns(void);

#endif
