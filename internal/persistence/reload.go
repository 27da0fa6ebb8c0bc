package persistence

import (
	"errors"
	"fmt"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errReloadOptions = resp.Error("ERR DEBUG RELOAD only supports the NOSAVE option.")
	errReload        = resp.Error("ERR Error trying to load the RDB dump, check server logs.")
	errLoadJournal   = resp.Error("ERR Error trying to load the AOF files, check server logs.")
)

// DebugActions returns the subcommands of DEBUG that belong to persistence.
func (k *Keeper) DebugActions() []engine.Command {
	return []engine.Command{
		{Name: "loadaof", Arity: 2, Run: k.debugLoadJournal, Summary: "Replaces the data by what the journal holds."},
		{Name: "reload", Arity: -2, Run: k.debugReload, Syntax: "[NOSAVE]", Summary: "Writes a snapshot, and replaces the data by what it holds."},
	}
}

func (k *Keeper) debugReload(c *engine.Call) error {
	p := c.Parse(2)
	noSave := p.Word("NOSAVE")
	if p.More() {
		return errReloadOptions
	}
	return k.reload(c, errReload, func(j *job) (err error) {
		if noSave {
			_, err = k.dir.FS.Stat(k.dir.SnapshotPath())
		} else {
			err = k.save(j)
		}
		if err != nil {
			return err
		}
		t := k.tail.Load()
		err = k.replaceData(func(into datadir.Target) (datadir.Loaded, error) {
			return k.dir.LoadFile(j.ctx, into, k.dir.SnapshotPath(), k.stream.sink.Load() != nil)
		})
		if err == nil && noSave {
			if k.stream.Rebase(); t != nil {
				return k.compact(j)
			}
		}
		return err
	})
}

func (k *Keeper) debugLoadJournal(c *engine.Call) error {
	return k.reload(c, errLoadJournal, func(j *job) (err error) {
		switch t := k.tail.Load(); {
		case t.sound():
			err = t.Sync()
		case t != nil || !k.dir.Manifest().HasJournal():
			err = errors.New("there is no journal to load")
		}
		if err != nil {
			return err
		}
		if k.tail.Load() == nil {
			k.stream.Disown()
		}
		return k.replaceData(func(into datadir.Target) (datadir.Loaded, error) { return k.dir.LoadJournal(j.ctx, into, time.Time{}) })
	})
}

// reload does some work while no command runs, and waits for it.
func (k *Keeper) reload(c *engine.Call, failure error, work func(*job) error) error {
	if c.Nested() {
		return errNested
	}
	c.EndStep()
	c.Publish()
	k.mu.Lock()
	j := k.enqueue(reloading, func(j *job) error {
		if err := k.claimDir(); err != nil {
			return err
		}
		defer k.hold()()
		return work(j)
	})
	k.mu.Unlock()
	if !k.await(j.done, c.Session().Done()) || j.err != nil {
		return failure
	}
	c.Reply.OK()
	return nil
}

// replaceData empties the engine and loads it. If that fails the server stops, rather than serve
// a part of the data.
func (k *Keeper) replaceData(load func(datadir.Target) (datadir.Loaded, error)) error {
	before := k.engine.Totals().Changes
	loaded, err := k.loadAfresh(load)
	if err != nil {
		if k.ctx.Err() == nil {
			k.opts.Stop(fmt.Errorf("reloading: %w", err))
		}
		k.cancel()
		return err
	}
	k.change(func() {
		k.loading, k.lastLoad = nil, loaded
		k.savedChanges += k.engine.Totals().Changes - before
	})
	return nil
}

// loadAfresh empties the engine and loads it, and leaves it refusing commands. The old data is freed
// first, so that the two are never in memory together.
func (k *Keeper) loadAfresh(load func(datadir.Target) (datadir.Loaded, error)) (datadir.Loaded, error) {
	k.change(func() { k.loading = k.newProgress() })
	k.engine.Exclusively(func(c *engine.Call) {
		c.FlushAll(false)
		k.opts.Libraries.ClearLibraries()
	})
	for k.engine.PendingFrees() > 0 && k.ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return load(k.target())
}
