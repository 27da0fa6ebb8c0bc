#!/bin/sh
# The user has to exist before the files that it owns are unpacked.
set -e
getent group sorrel >/dev/null || groupadd --system sorrel
getent passwd sorrel >/dev/null ||
	useradd --system --gid sorrel --home-dir /var/lib/sorrel --no-create-home --shell /usr/sbin/nologin sorrel
