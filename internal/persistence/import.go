package persistence

import (
	"fmt"

	"github.com/sorrel-db/sorrel/internal/persistence/aof"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
)

// importAppendOnlyFiles makes the data that Redis has left this server's. When it returns nil,
// the engine and the snapshot both hold it, unless the server keeps nothing on disk.
//
// No write is served before Redis's files are out of the way. A start after a crash therefore
// finds them alone, or beside a snapshot of the same data, and does this again.
func (k *Keeper) importAppendOnlyFiles(set *aof.Set) (datadir.Loaded, error) {
	k.log.Info("Importing Redis's append-only files", "path", set.Path, "bytes", set.Size())
	imported, err := k.dir.LoadNewest(k.ctx, k.target(), set)
	if err != nil {
		return imported.Loaded, err
	}
	if imported.FromSnapshot {
		k.log.Info("The snapshot is at least as new as the append-only files, and is served", "file", k.dir.SnapshotPath())
	}
	if dropped := imported.Commands.DroppedBytes; dropped > 0 {
		k.log.Warn("The append-only files end in an unfinished write, which is left out", "bytes", dropped)
	}
	if imported.ScriptErrors > 0 {
		k.log.Warn("Scripts in the append-only files have failed, as they may have in Redis", "count", imported.ScriptErrors, "first", imported.FirstScriptError)
	}
	if !k.dir.Writable() {
		return imported.Loaded, nil
	}
	if !imported.FromSnapshot {
		if err := k.saveImport(); err != nil {
			return imported.Loaded, fmt.Errorf("cannot save the imported data in %s (%w): make room or allow writing there", k.dir.Dir, err)
		}
	}
	renamed, err := set.SetAside()
	if err != nil {
		return imported.Loaded, fmt.Errorf("%s holds the imported data, but Redis's append-only files cannot be renamed (%w): move them away", k.dir.SnapshotPath(), err)
	}
	k.log.Info("Redis's append-only files have been renamed, and are no longer needed", "to", renamed)
	return imported.Loaded, nil
}

func (k *Keeper) saveImport() error {
	draft, err := k.dir.DraftSnapshot(k.ctx)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, _, err := k.write(&job{mark: func() {}}, k.dir, draft, nil, nil); err != nil {
		return err
	}
	aside, err := k.dir.CommitImport(draft)
	if aside != "" {
		k.log.Info("Redis's older snapshot has been renamed", "to", aside)
	}
	return err
}
