package persistence

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
)

const progressInterval = 2 * time.Second

// progress is how far a load has come.
type progress struct {
	started, logged time.Time
	done, total     atomic.Int64
}

func (k *Keeper) newProgress() *progress {
	now := k.engine.Clock()
	return &progress{started: now, logged: now}
}

// target returns the engine as a load's target.
func (k *Keeper) target() datadir.Target {
	k.mu.Lock()
	p, tolerant := k.loading, k.cfg.Replication.Primary != nil && !k.cfg.Replication.ReadOnly
	k.mu.Unlock()
	return datadir.Target{Engine: k.engine, Libraries: k.opts.Libraries, Spread: true, Tolerant: tolerant, Progress: func(done, total int64) {
		p.done.Store(done)
		p.total.Store(total)
		if now := k.engine.Clock(); now.Sub(p.logged) >= progressInterval {
			p.logged = now
			k.log.Info("Loading", "percent", 100*done/max(total, 1), "bytes", done)
		}
	}}
}

// Start opens the data set and decides what to load, which it then does in the background, while
// the engine answers LOADING. A failure there goes to Options.Stop. The engine has been started.
func (k *Keeper) Start() (err error) {
	k.change(func() { k.loading = k.newProgress() })
	cfg := k.config()
	open := datadir.Open
	if !cfg.AppendOnly && len(cfg.Save) == 0 {
		open = datadir.Inspect
	}
	if k.dir, err = open(k.layout(cfg)); err != nil {
		return err
	}
	k.own[k.dir.Manifest().ID] = true
	found, err := k.dir.Survey()
	if err != nil {
		return err
	}
	source, err := k.dir.Decide(found)
	if err != nil {
		return err
	}
	k.worker.Go(func() {
		if err := k.load(cfg, found, source); err == nil {
			close(k.loaded)
			k.serve()
		} else if k.ctx.Err() == nil {
			k.opts.Stop(err)
		}
	})
	return nil
}

func (k *Keeper) load(cfg *config.Config, found datadir.Findings, source datadir.Source) (err error) {
	var loaded datadir.Loaded
	var place datadir.Place
	started := k.engine.Clock()
	switch source {
	case datadir.Nothing:
	case datadir.FromSnapshot:
		k.log.Info("Loading the snapshot", "file", k.dir.SnapshotPath())
		// Replicas that go on from the snapshot's place have to hear of every expiry.
		place = k.dir.SnapshotPlace()
		loaded, err = k.dir.LoadFile(k.ctx, k.target(), k.dir.SnapshotPath(), cfg.AppendOnly || place.ID != "" || k.engine.IsReplica())
	case datadir.FromJournal:
		k.log.Info("Loading the journal", "directory", k.dir.JournalDir())
		loaded, err = k.dir.LoadJournal(k.ctx, k.target(), time.Time{})
	case datadir.FromAppendOnlyFiles:
		loaded, err = k.importAppendOnlyFiles(found.AppendOnly)
	}
	if err != nil {
		return err
	}
	if source != datadir.Nothing {
		k.describeLoad(loaded, k.engine.Clock().Sub(started))
	}
	if source == datadir.FromJournal {
		m := k.dir.Manifest()
		k.resumeStream(m.Lineage, journal.Cursor{Position: loaded.End.Position, DB: loaded.DB}, m.Intact)
	} else {
		k.resumeStream(journal.Lineage{ID: place.ID}, place.Cursor, false)
	}
	if cfg.AppendOnly {
		if err := k.startJournal(source, loaded.End); err != nil {
			return fmt.Errorf("cannot start the journal in %s (%w): make room or allow writing there, or set 'appendonly no'", k.dir.JournalDir(), err)
		}
	} else if len(cfg.Save) > 0 {
		k.log.Warn("With 'appendonly no', a crash or kill loses every write since the last snapshot; delete that setting to lose none")
	} else {
		k.log.Info("Neither the journal nor save rules are on, so writes are not kept on disk")
	}
	if !cfg.AppendOnly && k.stream.State().Shared {
		k.stream.Open() // or else the first write would be missing from the history
	}
	k.engine.Exclusively((*engine.Call).ResetStats)
	k.change(func() {
		k.loading, k.lastLoad, k.savedChanges = nil, loaded, k.engine.Totals().Changes
		if source == datadir.FromJournal && loaded.Keys+loaded.End.Position > 0 && (found.Recorded == nil || found.Recorded.Position != loaded.End.Position) {
			k.savedChanges-- // the snapshot is behind, so the save rules have work to do
		}
	})
	return nil
}

// resumeStream goes on with the history of what has been loaded, if it has one. A primary takes a
// new ID, since replicas may hold more of the old one than its files did.
func (k *Keeper) resumeStream(lineage journal.Lineage, at journal.Cursor, intact bool) {
	s := &k.stream
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.at, s.shared, s.intact = at, lineage.ID != "", intact; !k.engine.IsReplica() {
		s.at.DB, lineage = 0, lineage.Branch(s.lineage.ID, at.Position)
	}
	if s.shared {
		s.lineage = lineage
	}
}

func (k *Keeper) describeLoad(loaded datadir.Loaded, took time.Duration) {
	if end := loaded.End; end.TornBytes > 0 {
		k.log.Warn("The journal ends in a write that a crash cut short, which is dropped",
			"file", k.dir.Journal(k.dir.Manifest().ID).Path(end.Segment), "offset", end.Offset, "bytes", end.TornBytes)
	}
	if len(loaded.Modules) > 0 || loaded.WithMeta > 0 {
		k.log.Warn("Data that modules keep beside the keys has not been loaded", "modules", loaded.Modules, "keys", loaded.WithMeta)
	}
	// loaded.Keys counts the snapshot alone, not what the commands after it add or delete.
	var keys int64
	k.engine.Exclusively(func(c *engine.Call) {
		for _, size := range c.Sizes() {
			keys += size.Keys
		}
	})
	k.log.Info("DB loaded from disk", "keys", keys, "expired", loaded.Expired, "replayed_bytes", loaded.ReplayedBytes, "took", took)
}

// startJournal goes on with the journal that has been loaded, or founds one on the snapshot.
func (k *Keeper) startJournal(source datadir.Source, end journal.End) error {
	if source != datadir.FromJournal {
		t, err := k.beginJournal()
		if err == nil {
			err = k.dir.AdoptSnapshot(k.ctx, t.id, t.Mark(), k.engine.Clock())
		}
		if err == nil {
			k.found(t)
		}
		return err
	}
	at, err := k.dir.Resume(end)
	if err != nil {
		return err
	}
	t, err := k.openTail(k.dir.Journal(k.dir.Manifest().ID), at)
	if err == nil {
		k.attach(t)
		k.found(t)
	}
	return err
}
