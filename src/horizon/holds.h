/*
 * holds.h
 *		A transaction's own hold, from its first ID to its end.
 */
#ifndef SNOWID_HOLDS_H
#define SNOWID_HOLDS_H

/* Rises whenever a transaction that held the horizon ends in this backend. */
extern uint64 snowid_holds_ended;

extern void snowid_watch_transactions(void);
extern void snowid_hold(int counter, uint64 value);

#endif
