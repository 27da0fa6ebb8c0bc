package config

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Cluster holds the settings of a node of a cluster.
type Cluster struct {
	SamplePercent       int
	Enabled             bool
	TLS                 bool
	Secret              string
	File                string
	Port                int
	NodeTimeoutMs       int64
	RequireFullCoverage bool
	ReadsWhenDown       bool
	ChannelsWhenDown    bool
	NoFailover          bool
	SyncReplication     bool
	ReplicaMigration    bool
	MigrationBarrier    int
	ValidityFactor      int
	AnnounceIP          string
	AnnouncePort        int
	AnnounceTLSPort     int
	AnnounceBusPort     int
	Hostname            string
	Name                string
	EndpointType        string
	SendLimitBytes      int64
	SlotStats           []string
	HandoffLagBytes     int64
	WritePauseMs        int64
	DrainMs             int64
	ArchivedTasks       int
}

// Counts reports whether cluster-slot-stats-enabled asks for a cost.
func (c *Cluster) Counts(cost string) bool {
	return slices.Contains(c.SlotStats, cost) || slices.Contains(c.SlotStats, "yes")
}

// NodeTimeout returns NodeTimeoutMs as a duration.
func (c *Cluster) NodeTimeout() time.Duration { return milliseconds(c.NodeTimeoutMs) }

// WritePauseTimeout returns WritePauseMs as a duration.
func (c *Cluster) WritePauseTimeout() time.Duration { return milliseconds(c.WritePauseMs) }

// DrainTimeout returns DrainMs as a duration.
func (c *Cluster) DrainTimeout() time.Duration { return milliseconds(c.DrainMs) }

// milliseconds stops at some weeks, so that multiples of the result do not overflow.
func milliseconds(ms int64) time.Duration { return time.Duration(min(ms, maxInt32)) * time.Millisecond }

// announced is a name or address that other nodes and clients are told. It has to fit a line of CLUSTER NODES.
func announced(field *string, allowed func(r rune) bool, rule string) value {
	const longest = 255
	return newValue(field, "text", same, func(text string) (string, error) {
		if len(text) > longest {
			return "", errors.New("Hostnames must be less than 256 characters") //nolint:staticcheck // Redis's wording
		}
		if strings.ContainsFunc(text, func(r rune) bool { return !allowed(r) }) {
			return "", errors.New(rule)
		}
		return text, nil
	})
}

func hostName(field *string) value {
	return announced(field, func(r rune) bool {
		return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '.')
	}, "Hostnames may only contain alphanumeric characters, hyphens or dots")
}

func announcedWord(field *string) value {
	return announced(field, func(r rune) bool { return r > ' ' && r != ',' && r != '=' }, "the value contains an invalid character")
}

func clusterSettings(config *Config) []*setting {
	c := &config.Cluster
	return []*setting{
		works("cluster-enabled", "no", boolean(&c.Enabled), "Runs the server as a node of a cluster.").with(immutable),
		works("cluster-config-file", "nodes.conf", text(&c.File), "The file in which a node keeps its identity and the layout.").with(immutable),
		works("cluster-port", "0", integer(&c.Port, 0, maxPort), "The port of the cluster bus; 0 is `port` plus 10000.").with(immutable),
		works("cluster-secret", "", text(&c.Secret), "What nodes must know to use the cluster bus. If it is empty, `masterauth` stands in, and then `requirepass`.").with(sensitive),
		works("cluster-node-timeout", "15000", integer(&c.NodeTimeoutMs, 0, maxInt64), "Milliseconds of silence after which a node is suspected to have failed. In a failover group the default is 1500."),
		works("cluster-require-full-coverage", "yes", boolean(&c.RequireFullCoverage), "Stops the whole cluster while any slot is unserved."),
		works("cluster-allow-reads-when-down", "no", boolean(&c.ReadsWhenDown), "Serves reads while the cluster is down."),
		works("cluster-allow-pubsubshard-when-down", "yes", boolean(&c.ChannelsWhenDown), "Serves shard channels while the cluster is down."),
		works("cluster-sync-replication", "yes", boolean(&c.SyncReplication), "Has a primary acknowledge a write only once its in-sync replicas hold it. With `no`, a failover can lose writes, as in Redis."),
		works("cluster-allow-replica-migration", "yes", boolean(&c.ReplicaMigration), "Lets a replica move to a primary that has none left, and a primary that has given away its last slot become a replica."),
		works("cluster-migration-barrier", "1", integer(&c.MigrationBarrier, 0, maxInt32), "How many replicas must stay behind when one moves."),
		works("cluster-replica-no-failover", "no", boolean(&c.NoFailover), "Keeps this replica from taking over by itself.").alias("cluster-slave-no-failover"),
		works("cluster-replica-validity-factor", "10", integer(&c.ValidityFactor, 0, maxInt32), "With `cluster-sync-replication no`, for how many node timeouts a replica may be cut off and still take over; 0 is no limit.").alias("cluster-slave-validity-factor"),
		works("cluster-announce-ip", "", announcedWord(&c.AnnounceIP), "The address at which others reach this node."),
		works("cluster-announce-port", "0", integer(&c.AnnouncePort, 0, maxPort), "The port at which clients reach this node."),
		works("cluster-announce-tls-port", "0", integer(&c.AnnounceTLSPort, 0, maxPort), "The port at which TLS clients reach this node."),
		works("cluster-announce-bus-port", "0", integer(&c.AnnounceBusPort, 0, maxPort), "The port at which other nodes reach this node's bus."),
		works("cluster-announce-hostname", "", hostName(&c.Hostname), "The host name that this node reports."),
		works("cluster-announce-human-nodename", "", announcedWord(&c.Name), "A readable name for this node in logs."),
		works("cluster-preferred-endpoint-type", "ip", oneOf(&c.EndpointType, "ip", "hostname", "unknown-endpoint"), "How redirections name a node."),
		works("cluster-link-sendbuf-limit", "0", size(&c.SendLimitBytes, 0, maxInt64), "The most messages, in bytes, that wait for one other node; 0 is 64 MB."),
		works("cluster-slot-stats-enabled", "no", someOf(&c.SlotStats, "no", "yes", "cpu", "net", "mem"), "Which costs are counted for each slot."),
		works("cluster-compatibility-sample-ratio", "0", integer(&c.SamplePercent, 0, 100), "Outside a cluster, the percentage of requests that count in `cluster_incompatible_ops` if a cluster would refuse them."),
		works("cluster-slot-migration-handoff-max-lag-bytes", "1048576", size(&c.HandoffLagBytes, 0, maxInt64), "The lag below which a slot migration pauses writes to finish."),
		works("cluster-slot-migration-write-pause-timeout", "10000", integer(&c.WritePauseMs, 0, maxInt64), "Milliseconds that this pause may last."),
		works("cluster-slot-migration-sync-buffer-drain-timeout", "60000", integer(&c.DrainMs, 0, maxInt64), "Milliseconds that the target of a migration has to catch up, and that either side may be silent.").with(hidden),
		works("cluster-slot-migration-max-archived-tasks", "32", integer(&c.ArchivedTasks, 1, maxInt32), "How many finished migrations are remembered.").with(hidden),
		noEffect("cluster-ping-interval", "0", integer(new(int64), 0, maxInt64), "Milliseconds between the pings of Redis's bus.").with(hidden),
	}
}
