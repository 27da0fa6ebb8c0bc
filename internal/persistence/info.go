package persistence

import (
	"strconv"
	"time"
)

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// infoWriter takes the fields of INFO.
type infoWriter func(name, value string)

func (w infoWriter) int(name string, n int64) { w(name, strconv.FormatInt(n, 10)) }

func (w infoWriter) status(name string, ok bool) { w(name, [...]string{"err", "ok"}[flag(ok)]) }

// seconds writes a duration, or -1 unless there is one.
func (w infoWriter) seconds(name string, d time.Duration, known bool) {
	if !known {
		d = -time.Second
	}
	w.int(name, int64(d/time.Second))
}

// Info shows the fields of INFO persistence.
func (k *Keeper) Info(field func(name, value string)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	w, now := infoWriter(field), k.engine.Clock()
	var running time.Duration
	var keys int64
	if k.running != nil {
		running, keys = now.Sub(k.running.started), k.running.keys.Load()
	}
	w.int("loading", flag(k.loading != nil))
	w.int("async_loading", 0)
	w.int("current_save_keys_total", keys)
	k.snapshotInfo(w, running)
	k.journalInfo(w, running)
	if p := k.loading; p != nil {
		done, total := p.done.Load(), p.total.Load()
		w.int("loading_start_time", p.started.Unix())
		w.int("loading_total_bytes", total)
		w.int("loading_loaded_bytes", done)
		w("loading_loaded_perc", strconv.FormatFloat(100*float64(done)/float64(max(total, 1)), 'f', 2, 64))
		w.int("loading_eta_seconds", max(int64(now.Sub(p.started).Seconds()*float64(total-done)/float64(max(done, 1))), 1))
	}
}

func (k *Keeper) snapshotInfo(w infoWriter, running time.Duration) {
	saves, changes := &k.tallies[saving], k.unsavedChanges()
	if k.loading != nil {
		changes = 0
	}
	w.int("rdb_changes_since_last_save", changes)
	w.int("rdb_bgsave_in_progress", flag(k.runs(saving) || k.queued(saving) != nil))
	w.int("rdb_last_save_time", k.savedAt.Unix())
	w.status("rdb_last_bgsave_status", saves.failures == 0)
	w.seconds("rdb_last_bgsave_time_sec", saves.took, !saves.endedAt.IsZero())
	w.seconds("rdb_current_bgsave_time_sec", running, k.runs(saving))
	w.int("rdb_saves", saves.begun)
	w.int("rdb_saves_consecutive_failures", int64(saves.failures))
	w.int("rdb_last_load_keys_expired", k.lastLoad.Expired)
	w.int("rdb_last_load_keys_loaded", k.lastLoad.Keys)
}

func (k *Keeper) journalInfo(w infoWriter, running time.Duration) {
	compactions, t := &k.tallies[compacting], k.tail.Load()
	owed := k.queued(compacting) != nil || k.loading == nil && k.needsFounding()
	// A compaction that nothing holds up counts as begun, so that nobody who waits for its end is early.
	begun := k.runs(compacting) || owed && k.running == nil && compactions.failures == 0
	w.int("aof_enabled", flag(k.cfg.AppendOnly))
	w.int("aof_rewrite_in_progress", flag(begun))
	w.int("aof_rewrite_scheduled", flag(owed && !begun))
	w.seconds("aof_last_rewrite_time_sec", compactions.took, !compactions.endedAt.IsZero())
	w.seconds("aof_current_rewrite_time_sec", running, k.runs(compacting))
	w.status("aof_last_bgrewrite_status", compactions.failures == 0)
	w.int("aof_rewrites", compactions.begun)
	w.int("aof_rewrites_consecutive_failures", int64(compactions.failures))
	w.status("aof_last_write_status", t.trouble() == nil)
	if !k.cfg.AppendOnly || !t.sound() {
		return
	}
	base, total := k.journalBytes()
	safe, synced, end := t.Safe(), t.Synced(), t.Position()
	w.int("aof_current_size", total)
	w.int("aof_base_size", base)
	w.int("aof_pending_rewrite", flag(owed && !begun))
	w.int("aof_buffer_length", end-safe)
	w.int("journal_unsynced_bytes", end-synced)
	w.int("journal_history_bytes", k.manifest.HistoryBytes())
	w.int("journal_oldest_time", k.manifest.Bases[0].Time/1000)
}
