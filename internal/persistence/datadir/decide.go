package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sorrel-db/sorrel/internal/journal"
)

// Source says which files hold the newest data.
type Source int

// The sources.
const (
	Nothing Source = iota
	FromSnapshot
	FromJournal
	// FromAppendOnlyFiles is for a directory that Redis left with appendonly on.
	FromAppendOnlyFiles
)

// ErrForeignSnapshot is the cause of Decide's error for a snapshot that someone has copied in.
var ErrForeignSnapshot = errors.New("the journal beside it neither descends from it nor wrote it")

// Findings is what a data set's directory holds.
type Findings struct {
	Journal, Snapshot bool
	// Recorded is the manifest's entry for the snapshot, or nil.
	Recorded *Snapshot
	// AppendOnly is the path of Redis's append-only file or of their directory, or "".
	AppendOnly string
}

// Survey looks at the directory.
func (d *Dir) Survey() (f Findings, err error) {
	m := d.Manifest()
	present, err := d.fingerprint(d.SnapshotPath())
	if err != nil {
		return f, err
	}
	f.Journal, f.Snapshot = m.HasJournal(), present != Fingerprint{}
	if known := m.recorded(present); known != nil {
		f.Recorded = &known[0]
	}
	f.AppendOnly, err = d.findAppendOnly()
	return f, err
}

func (d *Dir) findAppendOnly() (string, error) {
	dir, single := filepath.Join(d.Dir, d.AppendDir), filepath.Join(d.Dir, d.AppendFile)
	names, err := d.FS.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, name := range names {
		if name == d.AppendFile || strings.HasPrefix(name, d.AppendFile+".") {
			return dir, nil
		}
	}
	if found, err := d.exists(single); !found {
		return "", err
	}
	return single, nil
}

// Decide chooses what to load. No setting has a say, so none can hide newer data.
//
//	journal  snapshot                              source
//	no       none                                  Nothing
//	no       any                                   FromSnapshot
//	yes      none, or one that it knows            FromJournal
//	yes      one written while it was off          FromSnapshot
//	yes      any other                             an error
//
// Redis's append-only files outrank a snapshot, and beside a journal they are an error.
func (l Layout) Decide(f Findings) (Source, error) {
	switch {
	case f.AppendOnly != "" && f.Journal:
		return Nothing, fmt.Errorf("both Redis's %s and Sorrel's %s hold data, and either may be newer: move away the one that is not wanted", f.AppendOnly, l.JournalDir())
	case f.AppendOnly != "":
		return FromAppendOnlyFiles, nil
	case !f.Journal && !f.Snapshot:
		return Nothing, nil
	case !f.Journal || f.Recorded != nil && f.Recorded.Supersedes:
		return FromSnapshot, nil
	case !f.Snapshot || f.Recorded != nil:
		return FromJournal, nil
	}
	return Nothing, fmt.Errorf("%s has been replaced: %w. To serve that file and set the journal aside, run 'sorrel restore --from %[1]s'; to go on from the journal, move the file away",
		l.SnapshotPath(), ErrForeignSnapshot)
}

// advise adds to the error of a file that cannot be loaded what to do about it.
func (l Layout) advise(err error) error {
	if errors.Is(err, journal.ErrNewerFormat) {
		return fmt.Errorf("%w. Start the version that wrote it", err)
	}
	return fmt.Errorf("%w. Nothing has been changed: run 'sorrel check %s' to see what can be salvaged, or 'sorrel restore --from FILE' to go back to a backup", err, l.Dir)
}
