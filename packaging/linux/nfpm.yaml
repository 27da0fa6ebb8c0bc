# The deb and rpm packages. packaging/release sets VERSION, ARCH and STAGE.
name: sorrel
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: database
priority: optional
maintainer: The Sorrel project
homepage: https://github.com/sorrel-db/sorrel
license: Apache-2.0
description: |-
  In-memory data server that stands in for Redis
  Sorrel has the protocol, commands, configuration and files of Redis 8.8,
  in one static binary.
umask: 0o022
contents:
  - {src: "${STAGE}/sorrel", dst: /usr/bin/sorrel, expand: true, file_info: {mode: 0o755}}
  - {src: packaging/linux/sorrel.service, dst: /usr/lib/systemd/system/sorrel.service, file_info: {mode: 0o644}}
  - {src: packaging/linux/sorrel.conf, dst: /etc/sorrel/sorrel.conf, type: config|noreplace, file_info: {mode: 0o640, owner: sorrel, group: sorrel}}
  - {dst: /etc/sorrel, type: dir, file_info: {mode: 0o750, owner: sorrel, group: sorrel}}
  - {dst: /var/lib/sorrel, type: dir, file_info: {mode: 0o750, owner: sorrel, group: sorrel}}
  - {src: packaging/linux/take-over-redis.sh, dst: /usr/share/sorrel/take-over-redis, file_info: {mode: 0o755}}
  - {src: LICENSE, dst: /usr/share/doc/sorrel/copyright, file_info: {mode: 0o644}}
  - {src: "${STAGE}/THIRD-PARTY-LICENSES", dst: /usr/share/doc/sorrel/THIRD-PARTY-LICENSES, expand: true}
  - {src: README.md, dst: /usr/share/doc/sorrel/README.md}
  - {src: docs, dst: /usr/share/doc/sorrel/docs, type: tree}
scripts:
  preinstall: packaging/linux/preinstall.sh
  postinstall: packaging/linux/postinstall.sh
  preremove: packaging/linux/preremove.sh
  postremove: packaging/linux/postremove.sh
overrides:
  deb: {depends: [passwd]}
  rpm: {depends: [/usr/sbin/useradd]}
