/*
 * horizon.pml
 *		A Spin model of src/horizon/: a backend, a prepared transaction's slot and a reader.
 *
 * The backend runs a few transactions.  Each draws an ID and writes a row: locally, locally
 * with PREPARE, or on another server with no transaction ID.  The reader checks that every
 * row that it cannot see is at or above its horizon.  Backends share only the counter, so
 * the others appear as a process that draws from it.
 *
 * scripts/check-model also defines each NO_ macro in turn, which must break the model.
 * Memory is sequentially consistent here; state/seqlock.h has the barriers that make it so.
 */
#define TRANSACTIONS 3
#define ENDED 2
#define NONE 255
#define MIN(a, b) ((a) < (b) -> (a) : (b))
#define BIT(set, n) ((set) >> (n) & 1)

/* Transaction n has the ID n, if it has one.  A snapshot is the set that has finished. */
byte finished = 1;
byte remote_rows; /* the transactions that have committed on the other server */
byte is_remote;
byte id[TRANSACTIONS + 1];
byte counter = 1;

typedef Hold
{
	byte value = NONE;
	byte xid;
	bool ended_lately /* ended_us, compared with the start of the reader's transaction */
}

/* The backend's slot, and the prepared transaction's, without its record. */
bool is_changing, has_changed; /* the version is odd, and has moved since it was read */
byte open = NONE;
Hold ended[ENDED];
Hold prepared;

bool reader_began;
bool was_quiet; /* no hold since then */

inline begin_change()
{
	d_step { is_changing = true; has_changed = true; was_quiet = false }
}

inline end_hold(own_xid)
{
	begin_change();

	/* The record is always full, so this is its overflow. */
	d_step
	{
#ifndef NO_LOWER_BOUND_IN_MERGE
		ended[1].value = MIN(ended[0].value, ended[1].value);
#else
		ended[1].value = ended[0].value;
#endif
#ifndef NO_LATER_END_IN_MERGE
		ended[1].xid = ended[0].xid;
		ended[1].ended_lately = ended[0].ended_lately;
#endif
	}
	d_step
	{
#ifndef NO_RECORD_OF_ENDED_HOLDS
		ended[0].value = open;
#endif
#ifndef NO_INHERITED_XID
		ended[0].xid = (own_xid -> own_xid : ended[0].xid);
#else
		ended[0].xid = own_xid;
#endif
		ended[0].ended_lately = reader_began;
	}
	open = NONE;
	is_changing = false
}

inline hold(planned)
{
	begin_change();
	open = MIN(open, planned);
	is_changing = false
}

inline draw(n)
{
	do
	::	planned = counter;
#ifndef NO_HOLD_BEFORE_DRAWING
		hold(planned);
#endif
		atomic
		{
			if
			::	counter == planned -> id[n] = planned; counter++; was_quiet = false; break
			::	else
			fi
		}
	od;
#ifdef NO_HOLD_BEFORE_DRAWING
	hold(planned);
#endif
	planned = 0
}

active proctype backend()
{
	byte n, planned;

	for (n : 1 .. TRANSACTIONS)
	{
		draw(n);
		if
		::	finished = finished | 1 << n;
			end_hold(n)
		::	is_remote = is_remote | 1 << n;
#ifndef NO_REMOTE_COMMIT_BEFORE_END
			remote_rows = remote_rows | 1 << n;
			end_hold(0)
#else
			end_hold(0);
			remote_rows = remote_rows | 1 << n
#endif
		::	prepared.xid == 0 ->
#ifndef NO_HANDOVER_BEFORE_EMPTYING
			d_step { prepared.value = open; prepared.xid = n }
			d_step { has_changed = true; open = NONE }
#else
			d_step { has_changed = true; open = NONE }
			d_step { prepared.value = id[n]; prepared.xid = n }
#endif
		fi
	}
}

active proctype others()
{
	d_step { counter++; was_quiet = false }
	prepared.xid != 0 -> finished = finished | 1 << prepared.xid
}

#ifndef NO_TIME_FOR_FOREIGN_TABLES
#define COUNTS(entry) (!BIT(snapshot, entry.xid) || is_foreign && entry.ended_lately)
#else
#define COUNTS(entry) (!BIT(snapshot, entry.xid))
#endif

inline search_backend()
{
	do
	::	d_step { !is_changing -> has_changed = false }
		d_step { latest.value = ended[0].value; latest.xid = ended[0].xid; latest.ended_lately = ended[0].ended_lately }
		least = open;
		d_step
		{
			if
			::	COUNTS(latest) ->
				least = MIN(least, latest.value);
				least = (COUNTS(ended[1]) -> MIN(least, ended[1].value) : least)
			::	else
			fi;
			latest.value = 0; latest.xid = 0; latest.ended_lately = 0
		}
#ifndef NO_REREAD
		if
		::	!has_changed -> break
		::	else
		fi
#else
		break
#endif
	od;
	atomic { horizon = MIN(horizon, least); least = 0 }
}

inline search_prepared()
{
	horizon = (BIT(snapshot, prepared.xid) -> horizon : MIN(horizon, prepared.value))
}

active proctype reader()
{
	byte outer_snapshot, snapshot, remote_snapshot, least, n;
	byte horizon = NONE;
	bool is_foreign;
	Hold latest;

	atomic
	{
		reader_began = true;
		if
		::	is_foreign = true
		::	skip
		fi;
		was_quiet = open == NONE && !is_changing && BIT(finished, prepared.xid)
	}

	/* An earlier statement may have taken the other server's snapshot. */
	remote_snapshot = (is_foreign -> remote_rows : 0);
	outer_snapshot = finished;
#ifndef NO_OUTERMOST_SNAPSHOT
	snapshot = outer_snapshot;
#else
	snapshot = finished; /* a volatile function's */
#endif

#ifndef NO_COUNTER_BEFORE_HOLDS
	horizon = counter;
#endif
#ifndef NO_BACKENDS_BEFORE_PREPARED
	search_backend();
	search_prepared();
#else
	search_prepared();
	search_backend();
#endif
#ifdef NO_COUNTER_BEFORE_HOLDS
	horizon = MIN(horizon, counter);
#endif

	d_step
	{
		/* IDs that are still to be drawn, and then those that have been. */
		assert(horizon <= counter);
		for (n : 1 .. TRANSACTIONS)
		{
			assert(id[n] == 0 || id[n] >= horizon ||
				   (BIT(is_remote, n) -> !is_foreign || BIT(remote_snapshot, n) : BIT(outer_snapshot, n)))
		}

		/* A horizon of 0 would pass all that.  So with no writer about, it must be exact. */
		assert(!was_quiet || horizon == counter)
	}
}
