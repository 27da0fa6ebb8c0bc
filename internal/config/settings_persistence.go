package config

import (
	"errors"
	"slices"
	"strings"
)

func persistenceSettings(c *Config) []*setting {
	return []*setting{
		works("save", "3600 1 300 100 60 10000", saveRules(&c.Save), "Takes a snapshot once that many seconds have passed with at least that many changes; each line adds rules, and `\"\"` clears them.").with(cumulative),
		works("dbfilename", "dump.rdb", fileName(&c.DBFilename, "dbfilename can't be a path, just a filename"), "The name of the snapshot in `dir`, after which the journal and the lock are named.").with(protected),
		works("stop-writes-on-bgsave-error", "yes", boolean(&c.StopWritesOnSaveError), "Refuses writes from when a background snapshot fails until one succeeds, if there are `save` rules."),
		noEffect("rdbcompression", "yes", boolean(new(bool)), "Compresses long strings in Redis's snapshots."),
		noEffect("rdbchecksum", "yes", boolean(new(bool)), "Lets Redis do without the checksum of a snapshot; Sorrel always writes and verifies it.").with(immutable),
		works("rdb-save-incremental-fsync", "yes", boolean(&c.SyncSnapshotInPieces), "Syncs a snapshot in steps while it is written."),
		dormant("sanitize-dump-payload", "no", oneOf(new(string), "no", "yes", "clients"), "When snapshots and `RESTORE` payloads are checked in depth."),
		works("appendonly", "yes", boolean(&c.AppendOnly), "Keeps a journal of every write. If it is not given, `save \"\"` at the start turns it off."),
		works("appendfsync", "everysec", oneOf(&c.AppendFsync, "everysec", "always", "no"), "When the journal is synced to disk."),
		works("appendfilename", "appendonly.aof", fileName(&c.AppendFilename, "appendfilename can't be a path, just a filename"), "The stem of the names of Redis's append-only files, which the start looks for.").with(immutable),
		works("appenddirname", "appendonlydir", fileName(&c.AppendDirname, "appenddirname can't be a path, just a dirname"), "The directory in `dir` that holds Redis's append-only files.").with(immutable),
		works("no-appendfsync-on-rewrite", "no", boolean(&c.NoSyncWhileSaving), "Suspends the journal's syncs while a snapshot or a compaction runs."),
		works("auto-aof-rewrite-percentage", "100", integer(&c.CompactionPercent, 0, maxInt32), "The growth of the journal since its last compaction that starts another; 0 is never."),
		works("auto-aof-rewrite-min-size", "67108864", size(&c.CompactionMinBytes, 0, maxInt64), "The size below which the journal is left uncompacted."),
		works("journal-history-seconds", "86400", integer(&c.HistorySeconds, 0, maxInt32), "How far back the journal is kept after a compaction, for undoing mistakes; 0 keeps none. Redis has no such setting."),
		works("journal-history-size", "1073741824", size(&c.HistoryBytes, 0, maxInt64), "The most disk space that this history takes; 0 keeps none. Redis has no such setting."),
		works("aof-load-truncated", "yes", boolean(&c.LoadTruncated), "Imports an append-only file of Redis's whose last command or transaction is cut short."),
		works("aof-load-corrupt-tail-max-size", "0", integer(&c.CorruptTailBytes, 0, maxInt64), "How many damaged bytes at the end of Redis's append-only files an import may leave out."),
		noEffect("aof-use-rdb-preamble", "yes", boolean(new(bool)), "Has Redis write the compacted part of its log as a snapshot, as Sorrel always does."),
		noEffect("aof-timestamp-enabled", "no", boolean(new(bool)), "Has Redis note the time in its log, as Sorrel always does."),
		works("aof-rewrite-incremental-fsync", "yes", boolean(&c.SyncBaseInPieces), "Syncs a compaction in steps while it is written."),
	}
}

// settle gives appendonly its default, which depends on save, once all lines have been read.
func (t *table) settle() {
	if len(t.draft.Save) == 0 && !t.find("appendonly").given {
		t.draft.AppendOnly = false
	}
	if t.draft.Cluster.Enabled {
		t.draft.Databases = 1
	}
}

// Shutdown holds the options of SHUTDOWN that matter to the data.
type Shutdown struct{ Save, NoSave, Force, Now bool }

// ShutdownOf reads the value of shutdown-on-sigint or shutdown-on-sigterm.
func ShutdownOf(words []string) Shutdown {
	return Shutdown{slices.Contains(words, "save"), slices.Contains(words, "nosave"), slices.Contains(words, "force"), slices.Contains(words, "now")}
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
