package config

import (
	"errors"
	"strings"
)

func persistenceSettings(*Config) []*setting {
	return []*setting{
		notBuilt("save", "", saveRules(new([]SaveRule)), "Takes a snapshot once that many seconds have passed with at least that many changes; each line adds rules, and `\"\"` clears them.").with(cumulative),
		dormant("dbfilename", "dump.rdb", fileName(new(string), "dbfilename can't be a path, just a filename"), "The name of the snapshot in `dir`.").with(protected),
		dormant("stop-writes-on-bgsave-error", "yes", boolean(new(bool)), "Refuses writes after a snapshot has failed."),
		dormant("rdbcompression", "yes", boolean(new(bool)), "Compresses long strings in snapshots."),
		dormant("rdbchecksum", "yes", boolean(new(bool)), "Writes and verifies the checksum of a snapshot.").with(immutable),
		dormant("rdb-save-incremental-fsync", "yes", boolean(new(bool)), "Syncs a snapshot in steps while it is written."),
		dormant("sanitize-dump-payload", "no", oneOf(new(string), "no", "yes", "clients"), "When snapshots and `RESTORE` payloads are checked in depth."),
		notBuilt("appendonly", "no", boolean(new(bool)), "Logs every write to disk."),
		dormant("appendfsync", "everysec", oneOf(new(string), "everysec", "always", "no"), "When the log is synced to disk."),
		dormant("appendfilename", "appendonly.aof", fileName(new(string), "appendfilename can't be a path, just a filename"), "The stem of the names of the append-only files.").with(immutable),
		dormant("appenddirname", "appendonlydir", fileName(new(string), "appenddirname can't be a path, just a dirname"), "The directory in `dir` that holds the append-only files.").with(immutable),
		dormant("no-appendfsync-on-rewrite", "no", boolean(new(bool)), "Suspends syncing while a snapshot or a compaction runs."),
		dormant("auto-aof-rewrite-percentage", "100", integer(new(int), 0, maxInt32), "The growth since the last compaction that starts another; 0 is never."),
		dormant("auto-aof-rewrite-min-size", "67108864", size(new(int64), 0, maxInt64), "The size below which the log is left uncompacted."),
		dormant("aof-load-truncated", "yes", boolean(new(bool)), "Starts from a log whose last command is cut short."),
		dormant("aof-load-corrupt-tail-max-size", "0", integer(new(int64), 0, maxInt64), "How many damaged bytes at the end of the log may be dropped at start."),
		dormant("aof-use-rdb-preamble", "yes", boolean(new(bool)), "Writes the compacted part of the log as a snapshot."),
		dormant("aof-timestamp-enabled", "no", boolean(new(bool)), "Notes the time in the log."),
		dormant("aof-rewrite-incremental-fsync", "yes", boolean(new(bool)), "Syncs a compaction in steps while it is written."),
	}
}

// SaveRule asks for a snapshot once Seconds have passed and Changes were made.
type SaveRule struct{ Seconds, Changes int64 }

func saveRules(field *[]SaveRule) value {
	format := func(rules []SaveRule) (list []string) {
		for _, rule := range rules {
			list = append(list, decimal(rule.Seconds), decimal(rule.Changes))
		}
		return list
	}
	const invalid = redisError("Invalid save parameters")
	return newListValue(field, "pairs of seconds and changes", format, func(list []string) (rules []SaveRule, _ error) {
		if len(list)%2 != 0 {
			return nil, invalid
		}
		for i := 0; i < len(list); i += 2 {
			seconds, secondsErr := parseInteger(list[i])
			changes, changesErr := parseInteger(list[i+1])
			if secondsErr != nil || changesErr != nil || seconds < 1 || changes < 0 {
				return nil, invalid
			}
			rules = append(rules, SaveRule{seconds, changes})
		}
		return rules, nil
	})
}

// fileName takes only a name that stays inside dir.
func fileName(field *string, refusal redisError) value {
	return newValue(field, "name without a path", same, func(name string) (string, error) {
		if name == "" {
			return "", errors.New("the name can't be empty")
		}
		if name == "." || name == ".." || strings.ContainsAny(name, "/\\\x00") {
			return "", refusal
		}
		return name, nil
	})
}
