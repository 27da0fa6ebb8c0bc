#!/bin/sh
# The data in /var/lib/sorrel outlasts even a purge, and so does the user that owns it.
set -e
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
