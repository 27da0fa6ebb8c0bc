package datadir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

// ManifestVersion is the format that this package writes, and the newest that it reads.
const ManifestVersion = 1

const (
	// manifestHead is the first line, with the version and the CRC-32 of the JSON that follows.
	manifestHead     = "SORREL-MANIFEST %d %08x\n"
	maxManifestBytes = 16 << 20
)

// journalFile matches the names of the bases and segments of any journal.
var journalFile = regexp.MustCompile(`^[0-9a-f]{16}-\d{12,}\.(log|rdb)$`)

// Manifest describes the journal. One with no bases says that there is none.
type Manifest struct {
	ID journal.ID
	// Bases are oldest first. A start needs the last; the others are history.
	Bases []Base
	// LastSegment has been begun, so a journal that ends before it has lost files. There may be later ones.
	LastSegment uint64 `json:",omitempty"`
	// Snapshots are what the snapshot file may be: what it is, and what is about to replace it.
	Snapshots []Snapshot
	// Lineage is kept from when the journal is first replicated. Intact is then set while the
	// journal is closed in good order.
	Lineage journal.Lineage `json:",omitzero"`
	Intact  bool            `json:",omitempty"`
}

// Base is the data at one place of the journal.
type Base struct {
	// Number names the file. The base of a data set that began empty has none, and number 0.
	Number uint64
	Cursor journal.Cursor
	// Time is in Unix milliseconds.
	Time  int64
	Bytes int64
	// LogBytes is the size of the segments before the next base's, if there is one.
	LogBytes int64
}

// Snapshot is a snapshot file that the journal descends from, or that its server wrote.
type Snapshot struct {
	Fingerprint
	// Position is that at which the journal holds the same data, or -1.
	Position int64
	// Supersedes marks one that was written while the journal was off, and so is newer.
	Supersedes bool
}

// HasJournal reports whether there is a journal.
func (m Manifest) HasJournal() bool { return len(m.Bases) > 0 }

// Last returns the base from which a start loads. There must be a journal.
func (m Manifest) Last() Base { return m.Bases[len(m.Bases)-1] }

// HistoryBytes returns the size of the files that are kept only as history.
func (m Manifest) HistoryBytes() (total int64) {
	for _, base := range m.Bases[:max(len(m.Bases)-1, 0)] {
		total += base.Bytes + base.LogBytes
	}
	return total
}

// recorded returns the latest entry for a file, in a list of one, or nil.
func (m Manifest) recorded(f Fingerprint) []Snapshot {
	for _, s := range slices.Backward(m.Snapshots) {
		if s.Fingerprint == f {
			return []Snapshot{s}
		}
	}
	return nil
}

// BasePath returns the file of a base of the journal with an ID.
func (l Layout) BasePath(id journal.ID, b Base) string {
	return filepath.Join(l.JournalDir(), fmt.Sprintf("%s%012d.rdb", id.Prefix(), b.Number))
}

func (m Manifest) encode() []byte {
	body, _ := json.MarshalIndent(m, "", "\t") // none of its types can fail
	body = append(body, '\n')
	return append(fmt.Appendf(nil, manifestHead, ManifestVersion, crc32.ChecksumIEEE(body)), body...)
}

func decodeManifest(text []byte) (m Manifest, _ error) {
	var version int
	var sum uint32
	head, body, _ := bytes.Cut(text, []byte("\n"))
	_, err := fmt.Sscanf(string(head)+"\n", manifestHead, &version, &sum)
	switch {
	case version > ManifestVersion:
		return m, fmt.Errorf("%w: it has format %d, and this version reads up to %d", journal.ErrNewerFormat, version, ManifestVersion)
	case err != nil || version < 1:
		return m, errors.New("the file does not begin as a manifest")
	case sum != crc32.ChecksumIEEE(body):
		return m, errors.New("the manifest fails its checksum")
	}
	err = json.Unmarshal(body, &m)
	return m, err
}

// Manifest returns the manifest. The caller must not change its slices.
func (d *Dir) Manifest() Manifest {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.manifest
}

func (d *Dir) readManifest() error {
	text, err := d.readSmall(d.manifestPath())
	var m Manifest
	if errors.Is(err, fs.ErrNotExist) {
		err = d.checkNoJournal()
	} else if err == nil {
		if m, err = decodeManifest(text); err != nil {
			err = d.advise(&journal.Damage{Path: d.manifestPath(), Cause: err})
		}
	}
	// History is removed before the manifest says so.
	for err == nil && len(m.Bases) > 1 {
		var whole bool
		if whole, err = d.exists(d.firstFile(m.ID, m.Bases[0])); whole {
			break
		}
		m.Bases = m.Bases[1:]
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.manifest = m
	return err
}

func (d *Dir) firstFile(id journal.ID, b Base) string {
	if b.Number == 0 {
		return d.Journal(id).Path(b.Cursor.Segment)
	}
	return d.BasePath(id, b)
}

func (d *Dir) readSmall(path string) ([]byte, error) {
	file, err := d.FS.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, maxManifestBytes))
}

// checkNoJournal explains a missing manifest. One is written before any other file.
func (d *Dir) checkNoJournal() error {
	names, err := d.FS.List(d.JournalDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if slices.ContainsFunc(names, journalFile.MatchString) {
		return d.advise(&journal.Damage{Path: d.manifestPath(), Cause: errors.New("the manifest is missing")})
	}
	return err
}

// store replaces the manifest, and then removes what it does not need. After an error a start
// may find either manifest, and d.manifest is the one that the directory shows. The caller
// holds mu.
func (d *Dir) store(m Manifest) error {
	temp := d.manifestPath() + scratchSuffix
	err := d.writeSmall(temp, m.encode())
	if err == nil {
		err = d.FS.Rename(temp, d.manifestPath())
	}
	if err != nil {
		_ = d.FS.Remove(temp) // the next try overwrites it otherwise
		return err
	}
	d.manifest = m
	if err := d.FS.SyncDir(d.JournalDir()); err != nil {
		return err
	}
	d.sweep(m)
	return nil
}

// update stores the manifest as change makes it, at the cost of history if the disk is full.
func (d *Dir) update(change func(m *Manifest)) error {
	return vfs.WithRoom(d.DropOldest, func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		m := d.manifest
		m.Bases, m.Snapshots = slices.Clone(m.Bases), slices.Clone(m.Snapshots)
		change(&m)
		return d.store(m)
	})
}

func (d *Dir) writeSmall(path string, text []byte) error {
	file, err := d.FS.Open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(text, 0); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// sweep removes the bases and segments that a manifest does not need. The caller holds mu.
func (d *Dir) sweep(m Manifest) {
	firstSegment, bases := "", map[string]bool{}
	for _, base := range slices.Backward(m.Bases) {
		bases[filepath.Base(d.BasePath(m.ID, base))] = true
		firstSegment = filepath.Base(d.Journal(m.ID).Path(base.Cursor.Segment))
	}
	d.removeIf(d.JournalDir(), func(name string) bool {
		if !journalFile.MatchString(name) {
			return false
		}
		switch prefix := name[:len(m.ID.Prefix())]; {
		case prefix != m.ID.Prefix() || !m.HasJournal():
			return prefix != d.building.Prefix()
		case filepath.Ext(name) == ".rdb":
			return !bases[name]
		}
		return name < firstSegment
	})
}
