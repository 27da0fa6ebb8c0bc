package config

import (
	"errors"
	"strings"
)

func replicationSettings(c *Config) []*setting {
	return []*setting{
		notBuilt("replicaof", "", primaryAddress(new([]string)), "The primary that this server follows.").alias("slaveof").with(immutable),
		dormant("masterauth", "", text(new(string)), "The password that a replica gives its primary.").with(sensitive),
		dormant("masteruser", "", text(new(string)), "The ACL user that a replica logs in as.").with(sensitive),
		dormant("replica-read-only", "yes", boolean(new(bool)), "Makes a replica refuse its clients' writes.").alias("slave-read-only"),
		dormant("replica-serve-stale-data", "yes", boolean(new(bool)), "Lets a replica answer while it is cut off from its primary.").alias("slave-serve-stale-data"),
		dormant("replica-priority", "100", integer(new(int), 0, maxInt32), "Sentinel promotes the replica with the lowest number, and never one with 0.").alias("slave-priority"),
		dormant("replica-announced", "yes", boolean(new(bool)), "Lets Sentinel list this replica to clients."),
		dormant("replica-announce-ip", "", text(new(string)), "The address that a replica reports as its own.").alias("slave-announce-ip"),
		dormant("replica-announce-port", "0", integer(new(int), 0, maxPort), "The port that a replica reports as its own.").alias("slave-announce-port"),
		dormant("replica-ignore-maxmemory", "yes", boolean(new(bool)), "Leaves eviction to the primary.").alias("slave-ignore-maxmemory"),
		dormant("replica-ignore-disk-write-errors", "no", boolean(new(bool)), "Keeps a replica applying writes that it cannot store on disk."),
		dormant("replica-full-sync-buffer-limit", "0", size(new(int64), 0, maxInt64), "How much of the primary's stream a replica holds back during a full sync."),
		notBuilt("min-replicas-to-write", "0", integer(new(int), 0, maxInt32), "Refuses writes while fewer healthy replicas are attached.").alias("min-slaves-to-write"),
		dormant("min-replicas-max-lag", "10", integer(new(int), 0, maxInt32), "Seconds of silence after which a replica no longer counts as healthy.").alias("min-slaves-max-lag"),
		dormant("repl-backlog-size", "1048576", size(new(int64), 1, maxInt64), "How much recent history is kept for replicas that reconnect."),
		dormant("repl-backlog-ttl", "3600", integer(new(int64), 0, maxInt64), "Seconds without a replica after which that history is dropped; 0 is never."),
		dormant("repl-timeout", "60", integer(new(int), 1, maxInt32), "Seconds of silence after which a replication link counts as broken."),
		dormant("repl-ping-replica-period", "10", integer(new(int), 1, maxInt32), "Seconds between a primary's pings to its replicas.").alias("repl-ping-slave-period"),
		dormant("repl-disable-tcp-nodelay", "no", boolean(new(bool)), "Lets TCP gather small writes to replicas into larger packets."),
		dormant("repl-diskless-sync", "yes", boolean(new(bool)), "Streams a full sync without writing a file first."),
		dormant("repl-diskless-sync-delay", "5", integer(new(int), 0, maxInt32), "Seconds that a full sync waits for more replicas to share it."),
		dormant("repl-diskless-sync-max-replicas", "0", integer(new(int), 0, maxInt32), "The number of waiting replicas that ends that wait early."),
		dormant("repl-diskless-load", "disabled", oneOf(new(string), "disabled", "on-empty-db", "swapdb", "flushdb"), "When a replica loads a full sync straight from the socket."),
		dormant("repl-rdb-channel", "yes", boolean(new(bool)), "Sends a full sync over a connection of its own.").with(hidden),
		dormant("rdb-del-sync-files", "no", boolean(new(bool)), "Deletes the snapshot of a full sync when persistence is off."),
		dormant("propagation-error-behavior", "ignore", oneOf(new(string), "ignore", "panic", "panic-on-replicas"), "What happens when a replicated or replayed command fails."),
		works("sentinel", "", lineList(&c.SentinelLines, "words", 0), "As a flag, runs a [sentinel](sentinel.md); as a line, configures it.").with(directive | sensitive),
	}
}

// primaryAddress holds a host and a port, or nothing for "no one".
func primaryAddress(field *[]string) value {
	return newListValue(field, "host and port, or `no one`", same, func(list []string) ([]string, error) {
		if len(list) == 0 || strings.EqualFold(strings.Join(list, " "), "no one") {
			return nil, nil
		}
		if len(list) != 2 {
			return nil, errors.New("argument must be a host and a port, separated by a space")
		}
		if port, err := parseInteger(list[1]); err != nil || port < 0 || port > maxPort {
			return nil, redisError("Invalid master port")
		}
		return list, nil
	})
}
