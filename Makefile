EXTENSION = snowid
MODULE_big = snowid
DATA = snowid--1.0.sql
PGFILEDESC = "snowid - Snowflake IDs"

OBJS = snowid.o $(patsubst %.c,%.o,$(sort $(wildcard src/*.c)))
PG_CPPFLAGS = -I$(libpq_srcdir)
SHLIB_LINK_INTERNAL = $(libpq)

# Every test runs between these two, which set and restore the worker ID.
REGRESS_TOPICS = $(filter-out setup teardown,$(basename $(notdir $(wildcard sql/*.sql))))
REGRESS = setup $(sort $(REGRESS_TOPICS)) teardown

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS) $(OBJS:.o=.bc): $(wildcard src/*.h)

# The source archive for PGXN, of the last commit.
DIST = snowid-$(shell sed -n 's/^  "version": "\(.*\)",/\1/p' $(srcdir)/META.json)

.PHONY: dist
dist:
	git -C $(srcdir) archive --prefix=$(DIST)/ -o '$(CURDIR)/$(DIST).zip' HEAD
