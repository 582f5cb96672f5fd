/*
 * worker.h
 *		The background worker that holds this server's lease.
 */
#ifndef SNOWID_LEASE_WORKER_H
#define SNOWID_LEASE_WORKER_H

extern void snowid_register_lease_worker(void);
extern PGDLLEXPORT void snowid_lease_worker_main(Datum unused);

#endif
