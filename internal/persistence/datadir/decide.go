package datadir

import (
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/aof"
	"github.com/sorrel-db/sorrel/internal/words"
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
	// AppendOnly is Redis's append-only files, or nil.
	AppendOnly *aof.Set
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
	f.AppendOnly, err = d.AppendOnly().Find()
	return f, err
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
// Redis's append-only files are weighed against a snapshot by LoadNewest. Beside a journal they
// are an error.
func (l Layout) Decide(f Findings) (Source, error) {
	switch {
	case f.AppendOnly != nil && f.Journal:
		return Nothing, fmt.Errorf("both Redis's %s and Sorrel's %s hold data, and either may be newer: move away the one that is not wanted", f.AppendOnly.Path, l.JournalDir())
	case f.AppendOnly != nil:
		return FromAppendOnlyFiles, nil
	case !f.Journal && !f.Snapshot:
		return Nothing, nil
	case !f.Journal || f.Recorded != nil && f.Recorded.Supersedes:
		return FromSnapshot, nil
	case !f.Snapshot || f.Recorded != nil:
		return FromJournal, nil
	}
	return Nothing, fmt.Errorf("%s has been replaced: %w. To serve that file and set the journal aside, run `%s`; to go on from the journal, move the file away",
		l.SnapshotPath(), ErrForeignSnapshot, l.RestoreCommand(l.SnapshotPath()))
}

// RestoreCommand returns the command line that makes a file this data set.
func (l Layout) RestoreCommand(path string) string {
	return "sorrel restore --from " + words.ForShell(path) + " --dir " + words.ForShell(l.Dir) + l.nameFlag()
}

func (l Layout) nameFlag() string {
	if l.Name == "dump.rdb" {
		return ""
	}
	return " --dbfilename " + words.ForShell(l.Name)
}

// advised is an error with what to do about it.
type advised struct {
	cause  error
	advice string
}

func (a *advised) Error() string { return a.cause.Error() + ". " + a.advice }
func (a *advised) Unwrap() error { return a.cause }

// Cause returns an error of this package without the advice to run the offline tools.
func Cause(err error) error {
	if a := (*advised)(nil); errors.As(err, &a) {
		return a.cause
	}
	return err
}

// advise adds to the error of a file that cannot be loaded what to do about it.
func (l Layout) advise(err error) error {
	switch {
	case errors.Is(err, journal.ErrNewerFormat):
		return fmt.Errorf("%w. Start the version that wrote it", err)
	case errors.Is(err, aof.ErrTruncated):
		err = fmt.Errorf("%w (the setting 'aof-load-truncated yes' allows that in the last file)", err)
	}
	return &advised{err, fmt.Sprintf("Nothing has been changed: run `sorrel check %s%s` to see what can be salvaged, or `sorrel restore --from FILE` to go back to a backup",
		words.ForShell(l.Dir), l.nameFlag())}
}
