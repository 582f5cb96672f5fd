# shellcheck shell=bash
# Shared by the scripts: packages, a private copy of PostgreSQL with snowid in
# it, and a throw-away cluster.  Sourcing this creates $work, and removes it on exit.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Short, because a socket's path is; readable, because servers do not run as root.
work=$(mktemp -d /tmp/snowid.XXXXXX)
chmod 755 "$work"
umask 022

# The caller's connection settings must not lead to an existing cluster.
for variable in $(compgen -e -X '!PG[A-Z]*'); do
	unset "$variable"
done

die() {
	echo "$(basename "$0"): $*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

as_server_user() {
	if ((EUID == 0)); then
		setpriv --reuid nobody --regid nogroup --clear-groups env HOME="$work" "$@"
	else
		"$@"
	fi
}

give_to_server_user() {
	if ((EUID == 0)); then chown -hR nobody:nogroup "$@"; fi
}

clean_up() {
	local pid_file
	while IFS= read -r pid_file; do
		as_server_user "$bin/pg_ctl" stop -s -m immediate -D "${pid_file%/*}" 2>/dev/null || true
	done < <(find "$work" -name postmaster.pid)
	rm -rf "$work"
}
trap clean_up EXIT

require_packages() {
	local package missing=()
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	echo "Installing missing packages: ${missing[*]}" >&2
	as_root apt-get update -qq >&2
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Sets $system_pg_config and $system_version to the system's newest server,
# installing one if there is none.
require_system_postgresql() {
	local server
	compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null || require_packages postgresql
	server=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | sort -V | tail -n 1)
	system_version=$(cut -d / -f 5 <<<"$server")
	require_packages gcc make libc6-dev libssl-dev "postgresql-server-dev-$system_version"
	system_pg_config=${server%/*}/pg_config
}

# Sets $PG_CONFIG, unless the caller chose a PostgreSQL with it.
require_postgresql() {
	if [[ -z ${PG_CONFIG:-} ]]; then
		require_system_postgresql
		PG_CONFIG=$system_pg_config
	fi
}

# major_version PG_CONFIG
major_version() {
	"$1" --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/'
}

# copy_source DIRECTORY
copy_source() {
	mkdir -p "$1"
	tar -C "$root" -c --exclude .git --exclude test-output --exclude '*.o' --exclude '*.so' \
		--exclude '*.bc' --exclude 'snowid--*1.2.sql' . | tar -C "$1" -x --no-same-permissions --no-same-owner
	chmod -R a+rX "$1"
}

# mirror_postgresql PG_CONFIG DIRECTORY, and sets $bin.
# PostgreSQL finds its files relative to its programs.  So copies of those, beside
# links to the rest, are an installation that we can add to with DESTDIR.
mirror_postgresql() {
	local pg_config=$1 destination=$2 option path
	bin=$destination$("$pg_config" --bindir)
	mkdir -p "$bin"
	cp -L "$("$pg_config" --bindir)"/{postgres,initdb,psql,pgbench,vacuumdb,pg_*} "$bin"
	for option in --sharedir --pkglibdir; do
		path=$("$pg_config" "$option")
		mkdir -p "$destination$path"
		cp -rsn "$path/." "$destination$path"
		# conda's builds cannot do that, but pad their paths to be overwritten.
		[[ $("$bin/pg_config" "$option") == "$destination"* ]] ||
			OLD=$path MIRROR=$destination perl -0777 -pi -e \
				'$n = length $ENV{MIRROR}; s/\0\K(\Q$ENV{OLD}\E\0)\0{$n}/$ENV{MIRROR}$1/g' "$bin/postgres"
	done
	# Installing over a link would write to the system's own snowid.
	find "$destination" -type l -name 'snowid*' -delete
}

# install_in_mirror PG_CONFIG DIRECTORY [MAKE_ARGUMENT...], and sets $bin.
# Builds DIRECTORY/source, and installs it into a mirror of that PostgreSQL.
install_in_mirror() {
	local pg_config=$1 directory=$2
	shift 2
	mirror_postgresql "$pg_config" "$directory/root"
	make -s -C "$directory/source" -j "$(nproc)" install \
		PG_CONFIG="$pg_config" DESTDIR="$directory/root" with_llvm=no "$@"
}

# stage PG_CONFIG DIRECTORY [MAKE_ARGUMENT...]: the same, for a copy of the working tree.
stage() {
	copy_source "$2/source"
	install_in_mirror "$@"
	give_to_server_user "$2/source"
}

# Builds $work/asan_first.so, to preload after ASan's runtime.  ASan must start
# before the server's other libraries, or it deadlocks in gettext.
build_asan_starter() {
	gcc -shared -fPIC -Wl,-z,initfirst -o "$work/asan_first.so" -x c - <<-'C'
		void __asan_init(void);
		__attribute__((constructor)) static void start(void) { __asan_init(); }
	C
}

# start_cluster [SETTING...]: starts one from $bin, and points clients at it.
start_cluster() {
	PGHOST=$(mktemp -d "$work/cluster.XXX")
	export PGHOST PGUSER=postgres PGDATABASE=postgres PATH=$bin:$PATH
	give_to_server_user "$PGHOST"
	(
		cd "$work"
		as_server_user initdb -N -A trust -U postgres -E UTF8 --locale C "$PGHOST/data" >/dev/null
		printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$PGHOST'" "$@" \
			>>"$PGHOST/data/postgresql.conf"
		# In a session of its own, so that Ctrl-C in psql does not stop it.
		as_server_user setsid pg_ctl start -s -D "$PGHOST/data" -l "$PGHOST/log" ||
			die "$(cat "$PGHOST/log")"
	)
}

stop_cluster() {
	(cd "$work" && as_server_user pg_ctl stop -s -D "$PGHOST/data")
	rm -rf "$PGHOST"
	unset PGHOST PGUSER PGDATABASE
}
