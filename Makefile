EXTENSION = snowid
MODULE_big = snowid
DATA = snowid--1.0.sql snowid--1.0.control
DATA_built = snowid--1.1.sql snowid--1.0--1.1.sql
PGFILEDESC = "snowid - Snowflake IDs"

# Each may use those before it.  src/README.md has the map.
FOLDERS = base layout codec planner state mark registry generator tables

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

# Both scripts have the definitions.  Only an install has *.once.sql, and only
# an upgrade has from_1.0.sql; either comes first in its folder.
folder_sql = $(call matching,src/$(1)/*.once.sql src/$(1)/from_1.0.sql) \
	$(filter-out %.once.sql %/from_1.0.sql,$(call matching,src/$(1)/*.sql))
ALL_SQL = $(addprefix src/base/,script_start.sql schema.once.sql privileges.sql \
		schema_privileges.once.sql function_tables.sql) \
	$(foreach folder,$(filter-out base,$(FOLDERS)),$(call folder_sql,$(folder))) \
	src/base/script_end.sql

snowid--1.1.sql: $(filter-out %/from_1.0.sql,$(ALL_SQL))
snowid--1.0--1.1.sql: $(filter-out %.once.sql,$(ALL_SQL))
$(DATA_built):
	awk 'FNR == 1 && NR > 1 { print "" } { print }' $^ >$@

# The TAP tests, which start their own servers from the installed snowid.
# docs/installing.md says what they need.
PG_PROVE_FLAGS += -I t

.PHONY: prove_installcheck
prove_installcheck:
	$(if $(filter yes,$(enable_tap_tests)),,$(error this PostgreSQL was built without its TAP modules; use scripts/test))
	$(prove_installcheck)

# The source archive for PGXN, of the last commit.
DIST = snowid-$(shell sed -n 's/^  "version": "\(.*\)",/\1/p' $(srcdir)/META.json)

.PHONY: dist
dist:
	git -C $(srcdir) archive --prefix=$(DIST)/ -o '$(CURDIR)/$(DIST).zip' HEAD
