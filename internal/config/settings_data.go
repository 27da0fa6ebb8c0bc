package config

import (
	"errors"
	"strings"
)

func dataSettings(c *Config) []*setting {
	return []*setting{
		works("databases", "16", integer(&c.Databases, 1, maxInt32), "How many databases `SELECT` can choose from.").with(immutable),
		works("hash-max-listpack-entries", "512", integer(&c.HashMaxListpackEntries, 0, maxInt), "The most fields of a hash in the compact form.").alias("hash-max-ziplist-entries"),
		works("hash-max-listpack-value", "64", size(&c.HashMaxListpackValue, 0, maxInt), "The longest field or value of a hash in the compact form.").alias("hash-max-ziplist-value"),
		works("list-max-listpack-size", "-2", integer(&c.ListMaxListpackSize, -maxInt32-1, maxInt32), "The limit of a list in the compact form: a number of elements, or -1 to -5 for 4, 8, 16, 32 or 64 KB.").alias("list-max-ziplist-size"),
		works("set-max-intset-entries", "512", integer(&c.SetMaxIntsetEntries, 0, maxInt), "The most members of a set of integers in the compact form; above 8192 it acts as 8192."),
		works("set-max-listpack-entries", "128", integer(&c.SetMaxListpackEntries, 0, maxInt), "The most members of any other set in the compact form; above 1024 it acts as 1024."),
		works("set-max-listpack-value", "64", integer(&c.SetMaxListpackValue, 0, maxInt), "The longest member, in bytes, of a set in the compact form."),
		works("zset-max-listpack-entries", "128", integer(&c.ZsetMaxListpackEntries, 0, maxInt), "The most members of a sorted set in the compact form.").alias("zset-max-ziplist-entries"),
		works("zset-max-listpack-value", "64", size(&c.ZsetMaxListpackValue, 0, maxInt), "The longest member of a sorted set in the compact form.").alias("zset-max-ziplist-value"),
		works("hll-sparse-max-bytes", "3000", size(&c.HLLSparseMaxBytes, 0, maxInt), "The size at which a HyperLogLog turns from sparse to dense."),
		works("stream-node-max-entries", "100", integer(&c.StreamNodeMaxEntries, 0, maxInt), "The most entries in one block of a stream; 0 is no limit."),
		works("stream-node-max-bytes", "4096", size(&c.StreamNodeMaxBytes, 0, maxInt), "The size at which a block of a stream is full; 0 is no limit."),
		works("stream-idmp-duration", "100", integer(&c.StreamIDMPDuration, 1, 86400), "Seconds for which a stream remembers the ID of an idempotent `XADD`."),
		works("stream-idmp-maxsize", "100", integer(&c.StreamIDMPMaxSize, 1, 10000), "How many such IDs a stream remembers for each producer."),
		noEffect("list-compress-depth", "0", integer(new(int), 0, maxInt32), "How many nodes at each end of a list Redis leaves uncompressed."),
		noEffect("array-slice-size", "4096", powerOfTwo("array-slice-size", new(int), 256, 65536), "How many indexes one slice of a Redis array spans. Here it is always 4096."),
		works("array-sparse-kmax", "10", integer(&c.ArraySparseKMax, 0, 256), "The most elements that a slice of an array keeps in one block, in its sparse form."),
		works("array-sparse-kmin", "5", integer(&c.ArraySparseKMin, 0, 256), "The number of elements below which a dense slice turns sparse again."),
	}
}

func memorySettings(c *Config) []*setting {
	return []*setting{
		works("maxmemory", "0", size(&c.MaxMemory, 0, maxInt64), "The memory limit at which `maxmemory-policy` applies; 0 for none. If not given, a server in a container derives one from the container's."),
		works("maxmemory-policy", "noeviction", oneOf(&c.MaxMemoryPolicy, "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "volatile-lrm", "allkeys-lru", "allkeys-lfu", "allkeys-random", "allkeys-lrm", "noeviction"), "Which keys are evicted at the limit."),
		works("maxmemory-samples", "5", integer(&c.MaxMemorySamples, 1, 64), "A third of how many keys are compared to pick one for eviction."),
		works("maxmemory-eviction-tenacity", "10", integer(&c.EvictionTenacity, 0, 100), "How long eviction may hold up a command: 0.5 ms at 10, without end at 100."),
		works("maxmemory-clients", "0", sizeOrPercent(&c.MaxMemoryClients), "The limit on all clients' buffers together, as a size or a share of `maxmemory`; 0 for none."),
		works("lfu-log-factor", "10", integer(&c.LFULogFactor, 0, maxInt32), "How slowly a key's frequency counter rises."),
		works("lfu-decay-time", "1", integer(&c.LFUDecayMinutes, 0, maxInt32), "Idle minutes for each step that the counter falls."),
	}
}

// sizeOrPercent stores a percentage as a negative number.
func sizeOrPercent(field *int64) value {
	format := func(n int64) string {
		if n < 0 {
			return decimal(-n) + "%"
		}
		return decimal(n)
	}
	return newValue(field, "size, or 0% to 100%", format, func(text string) (int64, error) {
		if n, err := parseSize(text); err == nil {
			return n, nil
		}
		digits, isPercent := strings.CutSuffix(text, "%")
		n, err := parseInteger(digits)
		if !isPercent || err != nil || n < 0 {
			return 0, errors.New("argument must be a memory or percent value")
		}
		if n > 100 {
			return 0, errors.New("percentage argument must be less or equal to 100")
		}
		return -n, nil
	})
}
