package persistence

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
)

// Shutdown saves what the options and the settings ask for, and then calls Options.Stop, with no
// command running in between. After an error the server goes on. The caller holds no locks.
func (k *Keeper) Shutdown(how config.Shutdown) error {
	j := k.askShutdown(how)
	if j == nil {
		k.opts.Stop(nil)
		return nil
	}
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-j.done:
			return j.err
		case <-k.ctx.Done():
			return nil
		case <-ticker.C:
		}
		// No snapshot can begin or end while a script runs.
		if busy := k.engine.Busy(); busy != nil {
			j.cancel(errAbandoned)
			return k.stopDespite(busy, how)
		}
	}
}

// askShutdown returns the job that has to come before the end, or nil.
func (k *Keeper) askShutdown(how config.Shutdown) *job {
	k.mu.Lock()
	defer k.mu.Unlock()
	save := how.Save || len(k.cfg.Save) > 0
	if how.NoSave || k.loading != nil || !save && !k.needsFounding() {
		return nil
	}
	k.abandon(func(j *job) bool { return j.kind != reloading && j.kind != stopping })
	return k.enqueue(stopping, func(j *job) (err error) {
		release := k.hold()
		if k.config().AppendOnly && !k.tail.Load().sound() {
			err = k.compact(j)
		}
		if save {
			err = k.save(j)
		}
		if err == nil {
			k.opts.Stop(nil)
		} else if j.ctx.Err() != nil || k.stopDespite(err, how) != nil {
			release()
			return err
		}
		return nil
	})
}

// stopDespite stops the server without its last snapshot if that is forced, or loses nothing.
func (k *Keeper) stopDespite(failure error, how config.Shutdown) error {
	if t := k.tail.Load(); !how.Force && (how.Save || !t.sound() || t.syncTo(t.Safe()) != nil) {
		return failure
	}
	k.log.Warn("Stopping without a last snapshot", "error", failure)
	k.opts.Stop(nil)
	return nil
}
