#!/bin/sh
# dpkg says "remove" and rpm "0" when the package goes, as opposed to being upgraded.
set -e
case $1 in remove | 0)
	if [ -d /run/systemd/system ]; then
		systemctl disable --now sorrel.service || true
	fi
	;;
esac
