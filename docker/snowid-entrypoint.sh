#!/usr/bin/env bash
# Runs the official entrypoint with snowid preloaded and a worker ID.  Both go on the
# command line, which also reaches the temporary server that runs the init scripts.
# So no copy of the data directory inherits the worker ID.

set -euo pipefail

[[ ${1:-} != -* ]] || set -- postgres "$@"
if [[ ${1:-} != postgres || ${2:-} =~ ^(--help|-\?|--version|-V|--describe-config|--single|-C)$ ]]; then
	exec docker-entrypoint.sh "$@"
fi

# The user's own options come later, and so win.
options=(${SNOWID_WORKER_ID:+-c "snowid.worker_id=$SNOWID_WORKER_ID"} "${@:2}")

# The value that the server will start with.  A new data directory gets the sample file.
setting() {
	if [[ -s $PGDATA/PG_VERSION ]]; then
		postgres -C "$1" "${options[@]}"
	else
		PGDATA=/ postgres -C "$1" -c config_file=/usr/share/postgresql/postgresql.conf.sample "${options[@]}"
	fi
}

# If the configuration is wrong, ask again to show why.
libraries=$(setting shared_preload_libraries 2>/dev/null) || setting shared_preload_libraries
[[ $libraries == *snowid* ]] || options+=(-c "shared_preload_libraries=${libraries:+$libraries,}snowid")

# Fail before initdb: after a failed init script, the next start would skip them all.
# PostgreSQL reads 010 as 8, which may be another server's number.
worker_id=$(setting snowid.worker_id 2>/dev/null) || true
registry=$(setting snowid.registry 2>/dev/null) || true
if [[ -z $registry ]] && ! [[ $worker_id =~ ^\ *(0|[1-9][0-9]{0,9})\ *$ && $worker_id -lt 2**30 ]]; then
	echo "Error: snowid needs a worker ID${worker_id:+, and \"$worker_id\" is not one}." >&2
	echo "Give each server its own number from 0 to 1023, with no leading zero: -e SNOWID_WORKER_ID=1" >&2
	exit 1
fi

exec docker-entrypoint.sh postgres "${options[@]}"
