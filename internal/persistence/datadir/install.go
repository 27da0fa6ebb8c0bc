package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// Install makes an RDB file, which the caller has checked, the whole data set: it becomes the
// snapshot, and at the next start the base of a new journal. The journal and the snapshot that
// were there are kept under another dbfilename, and Redis's append-only files are set aside. It
// returns the new paths. A damaged manifest is no obstacle.
func Install(ctx context.Context, l Layout, path string, now time.Time) (kept []string, err error) {
	d := &Dir{Layout: l}
	if err := d.takeLock(); err != nil {
		return nil, err
	}
	defer d.Close()
	aside := l
	aside.Name = fmt.Sprintf("aside-%s-%s", now.UTC().Format(timeInNames), l.Name)
	present, presentErr := l.fingerprint(l.SnapshotPath())
	next, nextErr := l.fingerprint(path)
	if err = errors.Join(presentErr, nextErr); err == nil && next == (Fingerprint{}) {
		err = &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	redis, redisErr := l.AppendOnly().Find()
	if err = errors.Join(err, redisErr); err != nil {
		return nil, err
	}
	// In this order, a start after a crash finds the old data, a foreign snapshot or the new data.
	if present != next && present != (Fingerprint{}) {
		if err := d.copyFile(ctx, l.SnapshotPath(), aside.SnapshotPath()); err != nil {
			return nil, err
		}
		kept = append(kept, aside.SnapshotPath())
	}
	if present != next {
		if err := d.copyFile(ctx, path, l.SnapshotPath()); err != nil {
			return kept, err
		}
	}
	if err := l.FS.Rename(l.JournalDir(), aside.JournalDir()); err == nil {
		kept = append(kept, aside.JournalDir())
	} else if !errors.Is(err, fs.ErrNotExist) {
		return kept, err
	}
	if err = l.FS.SyncDir(l.Dir); err != nil || redis == nil {
		return kept, err
	}
	renamed, err := redis.SetAside()
	return append(kept, renamed...), err
}

func (d *Dir) copyFile(ctx context.Context, from, to string) error {
	draft, err := d.draftIn(ctx, filepath.Dir(to))
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err = draft.copyFrom(from); err == nil {
		err = draft.finish()
	}
	if err != nil {
		return err
	}
	return draft.name(to)
}
