package persistence

import (
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/info"
)

// Info shows the fields of INFO persistence.
func (k *Keeper) Info(w info.Writer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.engine.Clock()
	var running time.Duration
	var keys int64
	if k.running != nil {
		running, keys = now.Sub(k.running.started), k.running.keys.Load()
	}
	w.Flag("loading", k.loading != nil)
	w.Int("async_loading", 0)
	w.Int("current_save_keys_total", keys)
	k.snapshotInfo(w, running)
	k.journalInfo(w, running)
	if p := k.loading; p != nil {
		done, total := p.done.Load(), p.total.Load()
		w.Int("loading_start_time", p.started.Unix())
		w.Int("loading_total_bytes", total)
		w.Int("loading_loaded_bytes", done)
		w("loading_loaded_perc", strconv.FormatFloat(100*float64(done)/float64(max(total, 1)), 'f', 2, 64))
		w.Int("loading_eta_seconds", max(int64(now.Sub(p.started).Seconds()*float64(total-done)/float64(max(done, 1))), 1))
	}
}

func (k *Keeper) snapshotInfo(w info.Writer, running time.Duration) {
	saves, changes := &k.tallies[saving], k.unsavedChanges()
	if k.loading != nil {
		changes = 0
	}
	w.Int("rdb_changes_since_last_save", changes)
	w.Flag("rdb_bgsave_in_progress", k.runs(saving) || k.queued(saving) != nil)
	w.Int("rdb_last_save_time", k.savedAt.Unix())
	w.Status("rdb_last_bgsave_status", saves.failures == 0)
	w.Seconds("rdb_last_bgsave_time_sec", saves.took, !saves.endedAt.IsZero())
	w.Seconds("rdb_current_bgsave_time_sec", running, k.runs(saving))
	w.Int("rdb_saves", saves.begun)
	w.Int("rdb_saves_consecutive_failures", int64(saves.failures))
	w.Int("rdb_last_load_keys_expired", k.lastLoad.Expired)
	w.Int("rdb_last_load_keys_loaded", k.lastLoad.Keys)
}

func (k *Keeper) journalInfo(w info.Writer, running time.Duration) {
	compactions, t := &k.tallies[compacting], k.tail.Load()
	owed := k.queued(compacting) != nil || k.loading == nil && k.needsFounding()
	// A compaction that nothing holds up counts as begun, so that nobody who waits for its end is early.
	begun := k.runs(compacting) || owed && k.running == nil && compactions.failures == 0
	w.Flag("aof_enabled", k.cfg.AppendOnly)
	w.Flag("aof_rewrite_in_progress", begun)
	w.Flag("aof_rewrite_scheduled", owed && !begun)
	w.Seconds("aof_last_rewrite_time_sec", compactions.took, !compactions.endedAt.IsZero())
	w.Seconds("aof_current_rewrite_time_sec", running, k.runs(compacting))
	w.Status("aof_last_bgrewrite_status", compactions.failures == 0)
	w.Int("aof_rewrites", compactions.begun)
	w.Int("aof_rewrites_consecutive_failures", int64(compactions.failures))
	w.Status("aof_last_write_status", t.trouble() == nil)
	if !k.cfg.AppendOnly || !t.sound() {
		return
	}
	base, total := k.journalBytes()
	safe, synced, end := t.Safe(), t.Synced(), t.Position()
	w.Int("aof_current_size", total)
	w.Int("aof_base_size", base)
	w.Flag("aof_pending_rewrite", owed && !begun)
	w.Int("aof_buffer_length", end-safe)
	w.Int("journal_unsynced_bytes", end-synced)
	w.Int("journal_history_bytes", k.manifest.HistoryBytes())
	w.Int("journal_oldest_time", k.manifest.Bases[0].Time/1000)
}
