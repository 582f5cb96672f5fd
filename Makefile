EXTENSION = snowid
MODULE_big = snowid
DATA = snowid--1.0.sql snowid--1.0.control
DATA_built = snowid--1.2.sql snowid--1.0--1.2.sql snowid--1.1--1.2.sql
PGFILEDESC = "snowid - Snowflake IDs"

# Each may use those before it.  src/README.md has the map.
FOLDERS = base layout codec columns checks planner core state mark registry horizon \
	generator backfill convert partitions

# The files that match a pattern, also when building in another directory.
here := $(dir $(firstword $(MAKEFILE_LIST)))
matching = $(sort $(patsubst $(here)%,%,$(wildcard $(addprefix $(here),$(1)))))

OBJS = snowid.o $(patsubst %.c,%.o,$(call matching,src/*/*.c))
PG_CPPFLAGS = -I$(here)src -I$(libpq_srcdir)
SHLIB_LINK_INTERNAL = $(libpq)
SHLIB_LINK = -lcrypto
EXTRA_CLEAN = tmp_check

# Every test runs between these two, which set and restore the worker ID.
REGRESS_TOPICS = $(filter-out setup teardown,$(basename $(notdir $(call matching,sql/*.sql))))
REGRESS = setup $(REGRESS_TOPICS) teardown

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS) $(OBJS:.o=.bc): $(call matching,src/*/*.h) | object_folders

.PHONY: object_folders
object_folders:
	@$(MKDIR_P) $(sort $(dir $(OBJS)))

# Every script has the definitions.  src/README.md says which have the other files.
sql_in = $(call matching,$(addprefix src/$(1)/,$(2)))
versioned = *.since_*.sql *.from_*.sql
folder_sql = $(call sql_in,$(1),*.since_1.0.sql *.from_*.sql) \
	$(filter-out $(call sql_in,$(1),$(versioned)),$(call sql_in,$(1),*.sql)) \
	$(call sql_in,$(1),*.since_1.1.sql)
ALL_SQL = $(addprefix src/base/,script_start.sql schema.since_1.0.sql privileges.sql \
		schema_privileges.since_1.0.sql update_start.from_any.sql \
		function_tables.since_1.1.sql old_dumps.sql private_rows.sql) \
	$(foreach folder,$(filter-out base,$(FOLDERS)),$(call folder_sql,$(folder))) \
	$(addprefix src/base/,function_tables.from_1.0.sql update_end.from_any.sql script_end.sql)

snowid--1.2.sql: $(filter-out %.from_any.sql %.from_1.0.sql %.from_1.1.sql,$(ALL_SQL))
snowid--1.0--1.2.sql: $(filter-out %.since_1.0.sql %.from_1.1.sql,$(ALL_SQL))
snowid--1.1--1.2.sql: $(filter-out %.since_1.0.sql %.since_1.1.sql %.from_1.0.sql,$(ALL_SQL))
$(DATA_built):
	awk 'FNR == 1 && NR > 1 { print "" } { print }' $^ >$@

# The TAP tests, which start their own servers from the installed snowid.
# CONTRIBUTING.md says what they need.
PG_PROVE_FLAGS += -I t/lib
PROVE_TESTS ?= t/*/*.pl

.PHONY: prove_installcheck
prove_installcheck:
	$(if $(filter yes,$(enable_tap_tests)),,$(error this PostgreSQL was built without its TAP modules; use scripts/test))
	$(prove_installcheck)

# The source archive for PGXN, of the last commit.
DIST = snowid-$(shell sed -n 's/^  "version": "\(.*\)",/\1/p' $(srcdir)/META.json)

.PHONY: dist
dist:
	git -C $(srcdir) archive --prefix=$(DIST)/ -o '$(CURDIR)/$(DIST).zip' HEAD
