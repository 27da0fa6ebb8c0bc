#!/bin/sh
# The service is neither started nor restarted: a Redis may still have the port, and when to
# reload a large data set is for its operator to say.
set -e
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
echo "Sorrel is installed. Start it with 'systemctl enable --now sorrel', or after an upgrade 'systemctl restart sorrel'."
