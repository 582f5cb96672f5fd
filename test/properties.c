/*
 * properties.c
 *		Seeded property tests of the layout arithmetic and the generator core.
 *
 * usage: properties [SEED]
 */
#include "postgres_fe.h"

#include "core/belief.h"
#include "core/steps.h"

/* We link no libpgport. */
#undef printf

#define CASES 2000
#define STEPS 3000
#define NOW_MS INT64CONST(1800000000000)

#define CHECK(condition)                                                       \
	do                                                                         \
	{                                                                          \
		if (!(condition))                                                      \
		{                                                                      \
			printf("line %d: %s\n", __LINE__, #condition);                     \
			return false;                                                      \
		}                                                                      \
	} while (0)

static unsigned short random_state[3];

static int64
between(int64 low, int64 high)
{
	uint64 bits = (uint64) nrand48(random_state) << 33 ^
				  (uint64) nrand48(random_state) << 16 ^ nrand48(random_state);

	return low + (int64) (bits % ((uint64) high - low + 1));
}

static int64
any_of(SnowidField field)
{
	return between(0, snowid_field_size(field) - 1);
}

static SnowidLayout
random_layout(int max_sequence_bits)
{
	static const int64 ticks_ms[] = {1, 10, 100, 1000};
	SnowidLayout layout = {.tick_ms = ticks_ms[between(0, 3)]};
	SnowidField *low[] = {&layout.sequence, &layout.worker, &layout.datacenter};
	int64 lowest = between(0, 2);

	layout.epoch_ms =
		between(-NOW_MS, NOW_MS) / layout.tick_ms * layout.tick_ms;
	layout.sequence.bits = between(SNOWID_MIN_SEQUENCE_BITS, max_sequence_bits);
	layout.worker.bits = between(0, SNOWID_MAX_IDENTITY_BITS);
	layout.datacenter.bits =
		between(0, SNOWID_MAX_IDENTITY_BITS - layout.worker.bits);
	for (int i = 0; i < 3; i++)
	{
		SnowidField *field = low[(lowest + i) % 3];

		field->shift = field->bits > 0 ? layout.time.shift : 0;
		layout.time.shift += field->bits;
	}
	layout.time.bits = between(1, SNOWID_MAX_BITS - layout.time.shift);
	layout.max_id = snowid_derive_max_id(&layout);
	return layout;
}

static bool
fields_round_trip(void)
{
	SnowidLayout layout = random_layout(SNOWID_MAX_SEQUENCE_BITS);
	int64 tick = between(0, 3) ? between(0, snowid_last_tick(&layout))
							   : snowid_last_tick(&layout);
	int64 datacenter = any_of(layout.datacenter);
	int64 worker = any_of(layout.worker);
	int64 sequence = any_of(layout.sequence);
	int64 id = snowid_pack(&layout, tick,
						   datacenter << layout.datacenter.shift |
							   worker << layout.worker.shift,
						   sequence);
	int64 ms = snowid_id_ms(&layout, id);

	CHECK(id >= 0 && id <= snowid_tick_max_id(&layout, tick) &&
		  id <= layout.max_id);
	CHECK(snowid_field_get(layout.datacenter, id) == datacenter);
	CHECK(snowid_field_get(layout.worker, id) == worker);
	CHECK(snowid_field_get(layout.sequence, id) == sequence);
	CHECK(snowid_tick_at(&layout, ms + between(0, layout.tick_ms - 1)) == tick);
	CHECK(ms >= layout.epoch_ms && ms < snowid_end_ms(&layout));
	CHECK(IS_VALID_TIMESTAMP(snowid_ms_to_timestamp(snowid_end_ms(&layout))));
	CHECK(snowid_core_end_ms(&layout) <= snowid_end_ms(&layout));
	CHECK(snowid_core_end_ms(&layout) / layout.tick_ms <=
		  (int64) (PG_UINT64_MAX >> layout.sequence.bits));
	return true;
}

static bool
range_bounds_are_exact(void)
{
	SnowidLayout layout = random_layout(SNOWID_MAX_SEQUENCE_BITS);
	int64 id = between(0, layout.max_id);
	TimestampTz time = snowid_ms_to_timestamp(snowid_id_ms(&layout, id));
	TimestampTz bounds[] = {
		DT_NOBEGIN, DT_NOEND, time - 1,
		time,		time + 1, time + between(-2000, 2000) * layout.tick_ms};

	for (size_t i = 0; i < lengthof(bounds); i++)
	{
		int64 first =
			snowid_first_tick_from(&layout,
								   snowid_timestamp_ceil_ms(bounds[i]));

		CHECK((id >> layout.time.shift >= first) == (time >= bounds[i]));
	}
	return true;
}

/* A server, as generator.c and mark.c put the core's functions together. */
typedef struct Server
{
	SnowidLayout layout;
	int64 drift_ms;
	int64 clock_us;
	bool frozen;
	int64 monotonic_us;
	int64 pace_offset_us;
	uint64 counter;
	int64 floor_ms;
	int64 mark_ms;
	SnowidAppetite appetites[4]; /* of its backends */

	/* About the last take(). */
	SnowidStep step;
	int64 step_ms;
	int64 waited_us;
	bool wrote_mark;
} Server;

static Server
random_server(void)
{
	return (Server){
		.layout = random_layout(between(0, 1) ? 8 : SNOWID_MAX_SEQUENCE_BITS),
		.drift_ms = between(0, 1) * between(0, 5000),
		.clock_us = NOW_MS * USECS_PER_MS + between(0, USECS_PER_SEC)};
}

static void
pass_time(Server *server, int64 us)
{
	server->monotonic_us += us;
	server->clock_us += server->frozen ? 0 : us;
}

static void
restart(Server *server)
{
	server->counter = 0;
	server->pace_offset_us = 0;
	server->floor_ms = server->mark_ms;
}

/* One round of the generator's loop.  Returns how long the caller must sleep. */
static int64
plan(Server *server, int backend, uint64 statement, int64 wanted, int64 *count)
{
	const SnowidLayout *layout = &server->layout;
	int64 clock_ms = server->clock_us / USECS_PER_MS;
	SnowidTurn turn;

	server->step =
		snowid_core_step(layout, server->counter, clock_ms, server->floor_ms,
						 between(0, PG_UINT32_MAX));
	server->step_ms = server->step.unix_tick * layout->tick_ms;
	turn = snowid_core_turn(layout, server->step, clock_ms, server->drift_ms,
							&server->appetites[backend], statement, wanted);
	*count = Min(wanted, turn.room);
	return snowid_core_delay_us(layout, turn.awaited,
								snowid_core_limit_us(layout, turn.awaited,
													 server->clock_us,
													 server->drift_ms),
								server->waited_us, server->monotonic_us,
								&server->pace_offset_us);
}

/* Carry that plan out.  Returns the first value. */
static uint64
swap(Server *server, int backend, int64 count)
{
	int64 clock_ms = server->clock_us / USECS_PER_MS;
	uint64 first = snowid_core_counter(&server->layout, server->step);

	server->wrote_mark = snowid_core_write_due(server->mark_ms, server->step_ms,
											   clock_ms, server->floor_ms, 0);
	if (server->wrote_mark)
		server->mark_ms = snowid_core_mark_target_ms(server->step_ms, clock_ms,
													 server->floor_ms, 0);

	server->counter = first + count;
	server->appetites[backend].taken += count;
	return first;
}

/* Take one value, or as many as one call gives.  Returns the first. */
static uint64
take(Server *server, bool many)
{
	static uint64 statement;
	int64 delay_us;
	int64 count;

	statement++;
	server->waited_us = 0;
	while ((delay_us = plan(server, 0, statement, many ? PG_INT32_MAX : 1,
							&count)) > 0 &&
		   server->waited_us <= USECS_PER_HOUR)
	{
		pass_time(server, delay_us);
		server->waited_us += delay_us;
	}
	return swap(server, 0, count);
}

static int64
lead_ms(const Server *server)
{
	return server->step_ms - server->clock_us / USECS_PER_MS;
}

static bool
values_increase_through_any_fault(void)
{
	Server server = random_server();
	uint64 unused_from = 0;

	for (int i = 0; i < STEPS; i++)
	{
		int64 mark_ms = server.mark_ms;
		int64 fault = between(0, 200);

		if (fault == 0)
			restart(&server);
		else if (fault == 1)
			server.frozen = !server.frozen;
		else if (fault < 6)
			server.clock_us +=
				between(-1, 1) * (INT64CONST(1) << between(0, 38));
		pass_time(&server,
				  between(0, 1) * between(0, 1500 * server.layout.tick_ms));

		CHECK(take(&server, between(0, 1)) >= unused_from);
		CHECK(server.step.sequence < snowid_live_per_tick(&server.layout));
		CHECK(server.step_ms < server.mark_ms && server.mark_ms >= mark_ms);
		CHECK(lead_ms(&server) > -server.layout.tick_ms);
		CHECK(server.waited_us <= server.layout.tick_ms * USECS_PER_MS);
		unused_from = server.counter;
	}
	return true;
}

static bool
ticks_start_as_the_format_says(void)
{
	Server server = random_server();
	int64 tick_us = server.layout.tick_ms * USECS_PER_MS;

	take(&server, true);
	CHECK(server.step.sequence < snowid_field_size(server.layout.sequence) / 4);
	pass_time(&server, between(0, 1) * tick_us);
	take(&server, false);
	CHECK(server.step.sequence == 0);
	return true;
}

static bool
a_steady_clock_bounds_the_lead(void)
{
	Server server = random_server();

	for (int i = 0; i < STEPS; i++)
	{
		pass_time(&server, between(0, 500) ? between(0, 50)
										   : between(0, 10 * USECS_PER_SEC));
		take(&server, true);
		CHECK(lead_ms(&server) <= server.drift_ms);
	}
	return true;
}

static bool
a_clock_behind_gives_the_nominal_rate(void)
{
	Server server = random_server();
	int64 tick_us = server.layout.tick_ms * USECS_PER_MS;
	int64 writes = 0;

	take(&server, true);
	server.clock_us -= between(10 * USECS_PER_SEC, 8 * USECS_PER_HOUR);
	server.frozen = between(0, 1);
	for (int i = 0; i < STEPS; i++)
	{
		/* Now and then the caller oversleeps. */
		if (i % 100 == 50)
			pass_time(&server, between(0, 20 * USECS_PER_MS));

		/* A tick's first value, and then the rest. */
		for (int call = 0; call < 2; call++)
		{
			take(&server, true);
			writes += server.wrote_mark;
		}
	}
	CHECK(server.monotonic_us == (STEPS + 1) * tick_us);
	CHECK(writes <= 1 + 2 * server.monotonic_us / USECS_PER_SEC);
	return true;
}

/* Three backends take all they can, each in a way of its own, beside one that
 * takes a few. */
static bool
a_burst_delays_no_small_caller(void)
{
	Server server = random_server();
	int64 ticks = 40;
	int64 taken = 0;
	uint64 statement = 1;
	int64 live;
	int64 count;

	server.layout.sequence.bits = between(6, 8);
	live = snowid_live_per_tick(&server.layout);
	server.drift_ms = between(server.layout.tick_ms, 5 * server.layout.tick_ms);
	for (int64 i = 0; i < 4 * ticks; i++)
	{
		/* A large batch, a bulk load, and a loop of statements with small
		 * batches. */
		int64 wanted[] = {PG_INT32_MAX, 1,
						  between(3, live / SNOWID_FEW_DIVISOR)};

		for (int64 n = between(0, 2), last = n + 2; n <= last; n++)
		{
			int backend = (int) (n % 3);

			while (plan(&server, backend, backend == 2 ? ++statement : 1,
						wanted[backend], &count) == 0)
			{
				swap(&server, backend, count);
				taken += count;
				CHECK(lead_ms(&server) <= server.drift_ms);
			}
		}
		for (int64 calls = between(0, live / 8); calls > 0; calls--, taken++)
		{
			CHECK(plan(&server, 3, ++statement, 1, &count) == 0);
			swap(&server, 3, count);
		}
		pass_time(&server, server.layout.tick_ms * USECS_PER_MS / 4);
	}

	/* And it still gets the layout's whole rate. */
	CHECK(taken >= (ticks - 1) * live);
	return true;
}

static bool
restarts_do_not_pile_up_headroom(void)
{
	Server server = random_server();

	for (int i = 0; i < 100; i++)
	{
		take(&server, false);
		CHECK(lead_ms(&server) <= SNOWID_HEADROOM_MS + server.layout.tick_ms);
		restart(&server);
		pass_time(&server, between(20, 500) * USECS_PER_MS);
	}
	return true;
}

static bool
a_forward_step_is_doubted_for_its_time(void)
{
	int64 offset_us = NOW_MS * USECS_PER_MS;
	int64 step_us = between(1000, INT64CONST(1) << between(10, 52));
	int64 due_us = Min(step_us / 1000, 3600 * USECS_PER_SEC);
	int64 early_us = between(0, due_us - 1);
	SnowidBelief belief = snowid_core_first_belief(offset_us, 0);
	SnowidBelief undone;

	CHECK(snowid_core_believe(&belief, offset_us + step_us + early_us,
							  early_us) == offset_us + early_us);
	CHECK(belief.doubted_us == step_us);

	/* If it is undone meanwhile, it leaves no trace, and a second is doubted
	 * anew. */
	undone = belief;
	CHECK(snowid_core_believe(&undone, offset_us + due_us, due_us) ==
		  offset_us + due_us);
	CHECK(undone.doubted_us == 0);
	CHECK(snowid_core_believe(&undone, offset_us + step_us + due_us, due_us) ==
		  offset_us + due_us);

	CHECK(snowid_core_believe(&belief, offset_us + step_us + due_us, due_us) ==
		  offset_us + step_us + due_us);
	CHECK(belief.doubted_us == 0);
	return true;
}

static bool
a_step_back_and_its_undoing_are_believed(void)
{
	int64 wall_us = NOW_MS * USECS_PER_MS;
	SnowidBelief belief = snowid_core_first_belief(wall_us, 0);

	for (int i = 0; i < 10; i++)
	{
		int64 behind_us = between(0, 1) * between(0, wall_us);

		CHECK(snowid_core_believe(&belief, wall_us + i - behind_us, i) ==
			  wall_us + i - behind_us);
	}
	return true;
}

static bool
only_what_passes_a_known_time_is_doubted(void)
{
	int64 known_us = NOW_MS * USECS_PER_MS;
	int64 beyond_us = between(2000, INT64CONST(1) << between(11, 52));
	SnowidBelief belief = snowid_core_first_belief(between(0, known_us), 0);
	SnowidBelief passing;

	belief.known_us = known_us;
	passing = belief;
	CHECK(snowid_core_believe(&belief, known_us, 0) == known_us);
	CHECK(belief.doubted_us == 0);

	CHECK(snowid_core_believe(&passing, known_us + beyond_us, 0) == known_us);
	CHECK(passing.doubted_us == beyond_us);
	CHECK(snowid_core_believe(&passing, known_us + beyond_us + 1, 1) ==
		  known_us + 1);
	return true;
}

/* A writer that starts whenever a write is due, on a disk that turns slow. */
static bool
a_slow_disk_holds_callers_up_twice_at_most(void)
{
	int64 sync_us = between(1, INT64CONST(1) << between(10, 26));
	int64 now_ms = NOW_MS;
	int64 mark_ms = now_ms + SNOWID_HEADROOM_MS;
	int64 expected_ms = 0;
	int late = 0;

	for (int writes = 0; writes < 20; now_ms += between(1, 50))
	{
		int64 took_us =
			writes == 0 ? sync_us : between(sync_us * 4 / 5, sync_us);
		int64 target_ms =
			snowid_core_mark_target_ms(now_ms, now_ms, 0, expected_ms);

		if (!snowid_core_write_due(mark_ms, now_ms, now_ms, 0, expected_ms))
			continue;
		now_ms += took_us / USECS_PER_MS;
		late += now_ms >= mark_ms;
		mark_ms = target_ms;
		expected_ms = snowid_core_sync_ms(expected_ms, took_us);
		writes++;
	}
	CHECK(late <= 2);
	return true;
}

#define NAMED(function) #function, function

int
main(int argc, char **argv)
{
	static const struct
	{
		const char *name;
		bool (*holds)(void);
	} properties[] = {
		{NAMED(fields_round_trip)},
		{NAMED(range_bounds_are_exact)},
		{NAMED(values_increase_through_any_fault)},
		{NAMED(ticks_start_as_the_format_says)},
		{NAMED(a_steady_clock_bounds_the_lead)},
		{NAMED(a_clock_behind_gives_the_nominal_rate)},
		{NAMED(a_burst_delays_no_small_caller)},
		{NAMED(restarts_do_not_pile_up_headroom)},
		{NAMED(a_slow_disk_holds_callers_up_twice_at_most)},
		{NAMED(a_forward_step_is_doubted_for_its_time)},
		{NAMED(a_step_back_and_its_undoing_are_believed)},
		{NAMED(only_what_passes_a_known_time_is_doubted)},
	};
	long seed = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	int failed = 0;

	memcpy(random_state, &seed, Min(sizeof(random_state), sizeof(seed)));
	for (size_t i = 0; i < lengthof(properties); i++)
	{
		int done = 0;

		while (done < CASES && properties[i].holds())
			done++;
		if (done < CASES)
		{
			printf("%s fails on case %d of seed %ld\n", properties[i].name,
				   done, seed);
			failed++;
		}
	}
	printf("properties: %d passed, %d failed\n",
		   (int) lengthof(properties) - failed, failed);
	return failed > 0;
}
