#!/bin/sh
# The image's entry point, and under those names its redis-server, redis-sentinel, redis-cli
# and health check. What the environment says reaches the server on its standard input, so no
# password shows in the process list.
set -eu

run_dir=${SORREL_RUN_DIR:-/tmp/sorrel}
socket=$run_dir/owner.sock

fail() {
	echo "sorrel: $1" >&2
	exit 1
}

# Prints standard input as \xHH escapes, without a byte-order mark or the end of its last line.
escaped() {
	od -An -v -tx1 | tr -s ' \n' '  ' | sed -E 's/ $//; s/^ ef bb bf//; s/( 0[ad])+$//; s/ /\\x/g'
}

password_line() {
	if [ -n "${REDIS_PASSWORD_FILE:-}" ]; then
		[ -z "${REDIS_PASSWORD:-}" ] || fail "set either REDIS_PASSWORD or REDIS_PASSWORD_FILE, not both"
		[ -f "$REDIS_PASSWORD_FILE" ] && [ -r "$REDIS_PASSWORD_FILE" ] ||
			fail "REDIS_PASSWORD_FILE: user $(id -u) cannot read the file $REDIS_PASSWORD_FILE"
		password=$(escaped <"$REDIS_PASSWORD_FILE")
	elif [ -n "${REDIS_PASSWORD:-}" ]; then
		password=$(
			escaped <<-END
				$REDIS_PASSWORD
			END
		)
	else
		case ${ALLOW_EMPTY_PASSWORD:-no} in
		[Yy][Ee][Ss] | [Tt][Rr][Uu][Ee] | 1) echo 'protected-mode no' ;;
		[Nn][Oo] | [Ff][Aa][Ll][Ss][Ee] | 0) ;;
		*) fail "ALLOW_EMPTY_PASSWORD has to be yes or no" ;;
		esac
		return
	fi
	[ -n "$password" ] || fail "the password in REDIS_PASSWORD or REDIS_PASSWORD_FILE is empty"
	printf 'requirepass "%s"\n' "$password"
}

# Turns each flag of REDIS_ARGS into a line of configuration, whose quoting it keeps. As on the
# command line, a flag's first value may itself start with dashes.
argument_lines() {
	awk 'function emit() { if (line != "") print (line == "save" ? "save \"\"" : line) }
	BEGIN {
		rest = ENVIRON["REDIS_ARGS"]
		while (match(rest, /([^ \t\r\n"\047]|"([^"\\]|\\.)*"|\047[^\047]*\047|["\047])+/)) {
			word = substr(rest, RSTART, RLENGTH)
			rest = substr(rest, RSTART + RLENGTH)
			if (word ~ /^--/ && (line == "" || line == "save" || line ~ / /)) {
				emit()
				line = substr(word, 3)
			} else if (line == "") {
				exit 1
			} else {
				line = line " " word
			}
		}
		emit()
	}' || fail "REDIS_ARGS has to start with a flag, such as --maxmemory"
}

serve() {
	case "$#:${1:-}" in 1:-h | 1:--help | 1:-v | 1:--version) exec sorrel "$1" ;; esac
	settings=$(password_line)
	arguments=$(argument_lines)
	given=
	for arg; do
		shift
		if [ "$arg" = - ]; then given=$(cat); else set -- "$@" "$arg"; fi
	done
	export SORREL_IMAGE_SOCKET="$socket"
	# Only the directory's owner can change its mode.
	if ! { mkdir -p "$run_dir" && chmod 700 "$run_dir"; } 2>/dev/null; then
		echo "sorrel: $run_dir cannot be written, so redis-cli and the health check go by port 6379" >&2
		SORREL_IMAGE_SOCKET=
	fi
	exec sorrel "$@" - <<-END
		$settings
		$arguments
		$given
	END
}

# Succeeds if the options of redis-cli say where to connect.
names_server() {
	while [ $# -gt 0 ]; do
		case $1 in
		-h | -p | -s | -u | --tls | --cluster) return 0 ;;
		-a | -n | -r | -i | -d | -D | -t | -X | --user | --pass | --pattern | --count | --eval | --rdb) [ $# -eq 1 ] || shift ;;
		-*) ;;
		*) break ;;
		esac
		shift
	done
	return 1
}

cli() {
	if [ -S "$socket" ] && [ -w "$socket" ] && ! names_server "$@"; then
		set -- -s "$socket" "$@"
	fi
	exec sorrel cli "$@"
}

case ${0##*/} in
redis-server) serve "$@" ;;
redis-sentinel) serve "$@" --sentinel ;;
redis-cli) cli "$@" ;;
healthcheck)
	# A server whose default user is off can only show that it answers.
	answer=$(cli PING 2>&1) || true
	echo "$answer"
	case $answer in PONG | *NOAUTH*) exit 0 ;; esac
	exit 1
	;;
esac

case ${1:-} in '' | -* | *.conf) serve "$@" ;; esac
if [ "$1" = sorrel ]; then
	case ${2:-} in '' | -* | *.conf)
		shift
		serve "$@"
		;;
	esac
fi
exec "$@"
