package config

import (
	"errors"
	"strings"
)

// Replication is the settings of primaries and replicas.
type Replication struct {
	// Primary is a host and a port, or nil on a primary.
	Primary                  []string
	User, Password           string
	ReadOnly, ServeStale     bool
	Priority                 int
	Announced                bool
	AnnounceIP               string
	AnnouncePort             int
	UnlinkExpired            bool
	SetAsideFiles            int
	MinReplicas, MaxLag      int
	BacklogBytes, BacklogTTL int64
	Timeout, PingPeriod      int // seconds, as are MaxLag, BacklogTTL and ShutdownTimeout
	ShutdownTimeout          int
}

func replicationSettings(c *Config) []*setting {
	r := &c.Replication
	return []*setting{
		works("replicaof", "", primaryAddress(&r.Primary), "The primary that this server follows. `REPLICAOF` changes it.").alias("slaveof").with(immutable),
		works("masterauth", "", text(&r.Password), "The password that a replica gives its primary.").with(sensitive),
		works("masteruser", "", text(&r.User), "The ACL user that a replica logs in as.").with(sensitive),
		works("replica-read-only", "yes", boolean(&r.ReadOnly), "Makes a replica refuse its clients' writes.").alias("slave-read-only"),
		works("replica-serve-stale-data", "yes", boolean(&r.ServeStale), "Lets a replica answer while it is cut off from its primary.").alias("slave-serve-stale-data"),
		works("replica-priority", "100", integer(&r.Priority, 0, maxInt32), "Sentinel promotes the replica with the lowest number, and never one with 0.").alias("slave-priority"),
		works("replica-announced", "yes", boolean(&r.Announced), "Lets Sentinel list this replica to clients."),
		works("replica-announce-ip", "", text(&r.AnnounceIP), "The address that a replica reports as its own.").alias("slave-announce-ip"),
		works("replica-announce-port", "0", integer(&r.AnnouncePort, 0, maxPort), "The port that a replica reports as its own.").alias("slave-announce-port"),
		works("replica-set-aside-files", "3", integer(&r.SetAsideFiles, 0, 1000), "How many snapshots are kept of data that a full sync has discarded; 0 writes none."),
		notBuilt("replica-ignore-maxmemory", "yes", boolean(new(bool)), "Leaves eviction to the primary.").alias("slave-ignore-maxmemory"),
		notBuilt("replica-ignore-disk-write-errors", "no", boolean(new(bool)), "Keeps a replica applying writes that it cannot store on disk."),
		noEffect("replica-full-sync-buffer-limit", "0", size(new(int64), 0, maxInt64), "How much of the primary's stream a replica holds back during a full sync."),
		works("min-replicas-to-write", "0", integer(&r.MinReplicas, 0, maxInt32), "Refuses writes while fewer replicas have acknowledged lately.").alias("min-slaves-to-write"),
		works("min-replicas-max-lag", "10", integer(&r.MaxLag, 0, maxInt32), "Seconds of silence after which a replica no longer counts for that.").alias("min-slaves-max-lag"),
		works("repl-backlog-size", "1048576", size(&r.BacklogBytes, 1, maxInt64), "How much recent history is kept in memory for replicas that reconnect."),
		works("repl-backlog-ttl", "3600", integer(&r.BacklogTTL, 0, maxInt64), "Seconds without a replica after which that history is dropped; 0 is never."),
		works("lazyfree-lazy-expire", "no", boolean(&r.UnlinkExpired), "Passes expiry on as `UNLINK` rather than `DEL`, which matters to a replica that is Redis."),
		works("repl-timeout", "60", integer(&r.Timeout, 1, maxInt32), "Seconds of silence after which a replication link counts as broken."),
		works("repl-ping-replica-period", "10", integer(&r.PingPeriod, 1, maxInt32), "Seconds between a primary's pings to its replicas.").alias("repl-ping-slave-period"),
		noEffect("repl-disable-tcp-nodelay", "no", boolean(new(bool)), "Lets TCP gather small writes to replicas into larger packets."),
		noEffect("repl-diskless-sync", "yes", boolean(new(bool)), "Streams a full sync without writing a file first."),
		noEffect("repl-diskless-sync-delay", "5", integer(new(int), 0, maxInt32), "Seconds that a full sync waits for more replicas to share it."),
		noEffect("repl-diskless-sync-max-replicas", "0", integer(new(int), 0, maxInt32), "The number of waiting replicas that ends that wait early."),
		noEffect("repl-diskless-load", "disabled", oneOf(new(string), "disabled", "on-empty-db", "swapdb", "flushdb"), "When a replica loads a full sync straight from the socket."),
		noEffect("repl-rdb-channel", "yes", boolean(new(bool)), "Sends a full sync over a connection of its own.").with(hidden),
		noEffect("rdb-del-sync-files", "no", boolean(new(bool)), "Deletes the snapshot of a full sync when persistence is off."),
		noEffect("propagation-error-behavior", "ignore", oneOf(new(string), "ignore", "panic", "panic-on-replicas"), "What happens when a replicated command fails. Here the replica always syncs afresh."),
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
