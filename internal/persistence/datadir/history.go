package datadir

import "time"

// TrimHistory drops the history that ended before a time, and the oldest beyond a size. It keeps
// all from a position on, which a replica has yet to read.
func (d *Dir) TrimHistory(since time.Time, maxBytes, wanted int64) {
	d.dropHistory(func(m Manifest) bool {
		return m.Bases[1].Cursor.Position <= wanted && (m.Bases[1].Time <= since.UnixMilli() || m.HistoryBytes() > maxBytes || maxBytes == 0)
	})
}

// DropOldest drops the oldest stretch of history, and reports whether there was one.
func (d *Dir) DropOldest() (dropped bool) {
	d.dropHistory(func(Manifest) bool {
		first := !dropped
		dropped = true
		return first
	})
	return dropped
}

// dropHistory removes the files first, since a full disk may have no room for a manifest.
func (d *Dir) dropHistory(unwanted func(Manifest) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.manifest
	for len(m.Bases) > 1 && unwanted(m) {
		m.Bases = m.Bases[1:]
	}
	if len(m.Bases) == len(d.manifest.Bases) {
		return
	}
	// Unless the last manifest is known to be on disk, a start may yet need an earlier base.
	if d.manifest = m; d.FS.SyncDir(d.JournalDir()) == nil {
		d.sweep(m)
		_ = d.store(m) // readManifest makes up for a failure
	}
}
