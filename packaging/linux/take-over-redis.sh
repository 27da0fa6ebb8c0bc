#!/bin/sh
# Copies a stopped Redis's configuration and data to where sorrel.service looks for them.
# Redis's own files stay as they are. See docs/installation.md.
set -eu

usage="usage: $0 REDIS_CONF REDIS_DATA_DIR"
redis_conf=${1:?$usage} redis_data=${2:?$usage}
# ROOT is for trying this out in a scratch directory.
conf=${ROOT:-}/etc/sorrel/sorrel.conf data=${ROOT:-}/var/lib/sorrel

fail() {
	echo "$1" >&2
	exit 1
}

[ -f "$redis_conf" ] || fail "$redis_conf is not a file"
[ -d "$redis_data" ] || fail "$redis_data is not a directory"
[ -d "$data" ] || fail "$data is missing: install the package first"
[ -z "$(ls -A "$data")" ] || fail "$data is not empty: stop Sorrel and move its contents away"

# Paths that the service cannot write give way to its own. Without 'appendonly no' a crash
# loses no write, unless 'save ""' says that this is a cache.
new=$conf.new
(
	umask 027
	tr -d '\r' <"$redis_conf" | awk '{ name = tolower($1) }
		name ~ /^(dir|pidfile|logfile|daemonize|supervised)$/ || name == "appendonly" && tolower($2) == "no" { $0 = "# " $0 }
		name == "unixsocket" { sub("/run/redis/", "/run/sorrel/") }
		{ print }' >"$new"
	printf '\ndir "%s"\n' "$data" >>"$new"
)

# The files' times decide between a snapshot and append-only files, so they are kept. The
# directory's own mode is not, as it may let anybody in. A link might lead nowhere from its new
# place, or back to Redis's files, so what it names is copied.
if ! sorrel check --config "$new" "$redis_data" ||
	! find "$redis_data/." -mindepth 1 -maxdepth 1 -exec cp -RLp -t "$data" {} +; then
	rm -f "$new"
	find "$data" -mindepth 1 -delete
	fail "Nothing has been changed."
fi
[ ! -e "$conf" ] || cp -p "$conf" "$conf.before-redis"
mv "$new" "$conf"
[ -n "${ROOT:-}" ] || chown -R sorrel:sorrel "$conf" "$data"

echo "Copied. Start Sorrel with: systemctl enable --now sorrel"
if grep -Ei '^[[:space:]]*(include|aclfile|unixsocket|tls-[a-z-]*-(file|dir))[[:space:]]' "$conf"; then
	echo "First see to it that the user sorrel, and any client of a socket, can use the paths above."
fi
