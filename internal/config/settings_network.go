package config

import (
	"errors"
	"slices"
	"strings"
)

func networkSettings(c *Config) []*setting {
	return []*setting{
		works("port", "6379", integer(&c.Port, 0, maxPort), "The TCP port to listen on; 0 turns TCP off."),
		works("bind", "", addresses(&c.Bind), "The addresses to listen on, where `*` and `::*` are all interfaces and a leading `-` makes one optional; if not given, loopback, or all interfaces when the server starts with a password or `protected-mode no`."),
		works("unixsocket", "", text(&c.UnixSocket), "The path of a Unix socket to listen on.").with(immutable),
		works("unixsocketperm", "0", permissions(&c.UnixSocketPerm), "The file mode of the Unix socket; 0 leaves it to the umask.").with(immutable),
		works("tcp-keepalive", "300", integer(&c.TCPKeepalive, 0, maxInt32), "Seconds of silence before TCP probes a client; 0 sends no probes."),
		noEffect("tcp-backlog", "511", integer(new(int), 0, maxInt32), "The length of the accept queue; Sorrel always asks for the system's maximum.").with(immutable),
		noEffect("max-new-connections-per-cycle", "10", integer(new(int), 1, 1000), "How many connections one turn of Redis's event loop accepts."),
		dormant("bind-source-addr", "", text(new(string)), "The local address of connections to other servers."),
		notBuilt("socket-mark-id", "0", integer(new(int64), 0, 1<<32-1), "A mark on the listening sockets, for the firewall and routing rules.").with(immutable),
	}
}

func clientSettings(c *Config) []*setting {
	return []*setting{
		works("maxclients", "10000", integer(&c.MaxClients, 1, min(maxInt, 1<<32-1)), "The most clients that may be connected at once."),
		works("timeout", "0", integer(&c.Timeout, 0, maxInt32), "Seconds after which an idle client is disconnected; 0 is never."),
		works("proto-max-bulk-len", "536870912", size(&c.ProtoMaxBulkLen, 1<<20, maxInt64), "The longest argument of a command, and the longest string value."),
		works("client-query-buffer-limit", "1073741824", size(&c.ClientQueryBufferLimit, 1<<20, maxInt64), "The most unprocessed input that one client may hold."),
		works("client-output-buffer-limit", "normal 0 0 0 slave 268435456 67108864 60 pubsub 33554432 8388608 60", outputLimits(&c.OutputLimits), "Disconnects a `normal`, `replica` or `pubsub` client whose unsent replies pass the hard size, or stay above the soft size for that many seconds; 0 is no limit."),
		works("tracking-table-max-keys", "1000000", integer(&c.TrackingTableMaxKeys, 0, maxInt), "The most keys remembered for client-side caching; 0 is no limit."),
		works("notify-keyspace-events", "", eventClasses(&c.NotifyKeyspaceEvents), "The classes of change that are published as keyspace notifications."),
		works("busy-reply-threshold", "5000", integer(&c.BusyThresholdMs, 0, maxInt64), "Milliseconds that a script runs before other clients are answered `BUSY` and it can be killed; 0 is never.").alias("lua-time-limit"),
		works("script-memory-limit", "1073741824", size(&c.ScriptMemoryLimit, 1<<20, maxInt), "The most memory that the Lua values of one script or function may take. Redis has no such setting."),
		works("lua-enable-deprecated-api", "no", boolean(&c.LuaDeprecatedAPI), "Gives scripts the Lua functions that Redis has withdrawn.").with(immutable | hidden),
	}
}

const maxBindAddresses = 16

// addresses refuses an empty list, which Config.Bind could not tell from the
// default and so could turn into more addresses rather than none.
func addresses(field *[]string) value {
	return newListValue(field, "addresses", same, func(list []string) ([]string, error) {
		switch {
		case len(list) == 0:
			return nil, errors.New("at least one address is needed; 'port 0' turns TCP off")
		case len(list) > maxBindAddresses:
			return nil, redisError("Too many bind addresses specified.")
		case slices.Contains(list, "-") || strings.ContainsAny(strings.Join(list, ""), ",#"):
			return nil, errors.New("argument must be addresses separated by spaces")
		}
		return list, nil
	})
}

// outputLimits changes only the classes that the text names.
func outputLimits(field *[3]OutputLimit) value {
	format := func(limits [3]OutputLimit) (list []string) {
		for class, name := range [...]string{ClassNormal: "normal", ClassReplica: "slave", ClassPubSub: "pubsub"} {
			limit := limits[class]
			list = append(list, name, decimal(limit.Hard), decimal(limit.Soft), decimal(limit.SoftSeconds))
		}
		return list
	}
	classes := map[string]int{"normal": ClassNormal, "replica": ClassReplica, "slave": ClassReplica, "pubsub": ClassPubSub}
	return newListValue(field, "class, hard size, soft size, seconds", format, func(list []string) ([3]OutputLimit, error) {
		limits := *field
		if len(list)%4 != 0 {
			return limits, redisError("Wrong number of arguments in buffer limit configuration.")
		}
		for group := range slices.Chunk(list, 4) {
			class, ok := classes[strings.ToLower(group[0])]
			if !ok {
				return limits, redisError("Invalid client class specified in buffer limit configuration.")
			}
			hard, hardErr := parseSize(group[1])
			soft, softErr := parseSize(group[2])
			seconds, secondsErr := parseInteger(group[3])
			if errors.Join(hardErr, softErr, secondsErr) != nil || seconds < 0 || seconds > maxInt32 {
				return limits, redisError("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
			}
			limits[class] = OutputLimit{Hard: hard, Soft: soft, SoftSeconds: int(seconds)}
		}
		return limits, nil
	})
}
