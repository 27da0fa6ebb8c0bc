package config

// Cluster holds the settings of a node of a cluster.
type Cluster struct {
	Enabled bool
}

func clusterSettings(config *Config) []*setting {
	c := &config.Cluster
	return []*setting{
		works("cluster-enabled", "no", boolean(&c.Enabled), "Runs the server as a node of a cluster.").with(immutable),
		dormant("cluster-config-file", "nodes.conf", text(new(string)), "The file in which a node keeps its identity and the layout.").with(immutable),
		dormant("cluster-port", "0", integer(new(int), 0, maxPort), "The port of the cluster bus; 0 is `port` plus 10000.").with(immutable),
		dormant("cluster-node-timeout", "15000", integer(new(int64), 0, maxInt64), "Milliseconds of silence after which a node is suspected to have failed."),
		dormant("cluster-require-full-coverage", "yes", boolean(new(bool)), "Stops the whole cluster while any slot is unserved."),
		dormant("cluster-allow-reads-when-down", "no", boolean(new(bool)), "Serves reads while the cluster is down."),
		dormant("cluster-allow-pubsubshard-when-down", "yes", boolean(new(bool)), "Serves shard channels while the cluster is down."),
		dormant("cluster-allow-replica-migration", "yes", boolean(new(bool)), "Lets a replica move to a primary that has none."),
		dormant("cluster-migration-barrier", "1", integer(new(int), 0, maxInt32), "How many replicas must stay behind when one moves."),
		dormant("cluster-replica-no-failover", "no", boolean(new(bool)), "Keeps this replica from taking over by itself.").alias("cluster-slave-no-failover"),
		dormant("cluster-replica-validity-factor", "10", integer(new(int), 0, maxInt32), "For how many node timeouts a replica may be cut off and still take over; 0 is no limit.").alias("cluster-slave-validity-factor"),
		dormant("cluster-announce-ip", "", text(new(string)), "The address at which others reach this node."),
		dormant("cluster-announce-port", "0", integer(new(int), 0, maxPort), "The port at which clients reach this node."),
		dormant("cluster-announce-tls-port", "0", integer(new(int), 0, maxPort), "The port at which TLS clients reach this node."),
		dormant("cluster-announce-bus-port", "0", integer(new(int), 0, maxPort), "The port at which other nodes reach this node's bus."),
		dormant("cluster-announce-hostname", "", text(new(string)), "The host name that this node reports."),
		dormant("cluster-announce-human-nodename", "", text(new(string)), "A readable name for this node in logs."),
		dormant("cluster-preferred-endpoint-type", "ip", oneOf(new(string), "ip", "hostname", "unknown-endpoint"), "How redirections name a node."),
		dormant("cluster-link-sendbuf-limit", "0", size(new(int64), 0, maxInt64), "The most unsent data on one bus link; 0 is no limit."),
		dormant("cluster-slot-stats-enabled", "no", someOf(new([]string), "no", "yes", "cpu", "net", "mem"), "Which costs are counted for each slot."),
		notBuilt("cluster-compatibility-sample-ratio", "0", integer(new(int), 0, 100), "The percentage of commands checked for whether a cluster could run them."),
		dormant("cluster-slot-migration-handoff-max-lag-bytes", "1048576", size(new(int64), 0, maxInt64), "The lag below which a slot migration pauses writes to finish."),
		dormant("cluster-slot-migration-write-pause-timeout", "10000", integer(new(int64), 0, maxInt64), "Milliseconds that this pause may last."),
		dormant("cluster-slot-migration-sync-buffer-drain-timeout", "60000", integer(new(int64), 0, maxInt64), "Milliseconds that the target of a migration has to catch up.").with(hidden),
		dormant("cluster-slot-migration-max-archived-tasks", "32", integer(new(int), 1, maxInt32), "How many finished migrations are remembered.").with(hidden),
		dormant("cluster-ping-interval", "0", integer(new(int64), 0, maxInt64), "Milliseconds between pings on the bus; 0 derives it from the node timeout.").with(hidden),
	}
}
