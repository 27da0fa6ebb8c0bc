package datadir

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/journal"
)

// placeField is the auxiliary field in which an RDB file says where in a journal it was taken.
// Only salvaging reads it.
const (
	placeField  = "sorrel-journal"
	placeFormat = "%s %d %d"
)

// NotePlace adds to the auxiliary fields of an RDB file the place that it has in a journal.
func NotePlace(aux map[string]string, id journal.ID, at journal.Cursor) {
	aux[placeField] = fmt.Sprintf(placeFormat, id.Prefix(), at.Segment, at.Position)
}

// RebuildManifest works out from the journal's other files what a lost manifest said of the
// bases. It changes no file. Their times are only good to a second.
func (l Layout) RebuildManifest() (m Manifest, _ error) {
	names, err := l.FS.List(l.JournalDir())
	if err != nil {
		return m, err
	}
	if m.ID, err = l.soleJournal(names); err != nil {
		return m, err
	}
	beganEmpty := true
	for _, name := range names {
		digits := strings.TrimSuffix(strings.TrimPrefix(name, m.ID.Prefix()), ".rdb")
		number, err := strconv.ParseUint(digits, 10, 64)
		if err != nil {
			continue
		}
		header, _, err := l.header(filepath.Join(l.JournalDir(), name))
		if err != nil {
			return m, err
		}
		base, prefix := Base{Number: number, Cursor: PlaceOf(header).Cursor, Time: begun(header).UnixMilli()}, ""
		if _, err := fmt.Sscanf(header.Aux[placeField], placeFormat, &prefix, &base.Cursor.Segment, &base.Cursor.Position); err != nil || prefix != m.ID.Prefix() {
			if number != 1 {
				continue
			}
			// It is the copy of a snapshot on which the journal was founded.
			base.Cursor = PlaceOf(header).Cursor
			base.Cursor.Segment = FirstSegment
		}
		m.Bases, beganEmpty = append(m.Bases, base), false
	}
	if beganEmpty {
		m.Bases = []Base{{Cursor: journal.Cursor{Segment: FirstSegment}}}
	}
	if found, err := l.exists(l.Journal(m.ID).Path(m.Last().Cursor.Segment)); !found {
		return m, errors.Join(err, errors.New("no base is followed by its segments"))
	}
	return m, nil
}

func (l Layout) soleJournal(names []string) (id journal.ID, _ error) {
	for _, name := range names {
		if !journalFile.MatchString(name) || filepath.Ext(name) != ".log" {
			continue
		}
		found, err := journal.IDOf(l.FS, filepath.Join(l.JournalDir(), name))
		if err == nil && id != (journal.ID{}) && found != id {
			return id, errors.New("the segments are those of several journals")
		} else if err == nil {
			id = found
		}
	}
	if id == (journal.ID{}) {
		return id, errors.New("there is no segment that can be read")
	}
	return id, nil
}
