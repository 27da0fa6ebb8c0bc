package hll

import (
	"encoding/binary"
	"slices"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

// Editor makes one change to the sketch in a record.
//
// A dense sketch changes in place, which cannot fail. Damage to a sparse one may show
// only halfway, so that changes in a draft, which replaces it at the end.
type Editor struct {
	Record *record.Record
	// MaxSparse is the length beyond which a sparse sketch turns dense instead of growing.
	MaxSparse int64
	// Draft is a buffer for the editor to use and grow.
	Draft *[]byte

	sketch  []byte // the record's value or the draft
	drafted bool
	changed bool
}

// Add adds elements, and reports whether any register rose.
func (e *Editor) Add(elements [][]byte) (bool, error) {
	e.sketch = e.Record.Value()
	for _, element := range elements {
		if err := e.raise(place(element)); err != nil {
			return false, err
		}
	}
	if e.changed {
		e.commit()
	}
	return e.changed, nil
}

// Store makes the sketch equal to a union that includes it. It stays sparse if it fits
// and all sketches of the union are sparse.
func (e *Editor) Store(u *Union) error {
	e.sketch = e.Record.Value()
	if u.anyDense {
		header := [headerSize]byte(e.sketch)
		header[staleAt] |= staleFlag
		u.writeDense(e.Record.Splice(0, len(e.sketch), denseSize), header)
		return nil
	}
	for index := 0; index < len(u.Ranks); index++ {
		if index%8 == 0 && binary.LittleEndian.Uint64(u.Ranks[index:]) == 0 {
			index += 7
		} else if rank := u.Ranks[index]; rank != 0 {
			if err := e.raise(index, rank); err != nil {
				return err
			}
		}
	}
	e.commit()
	return nil
}

// MakeDense gives a sparse sketch the dense encoding.
func (e *Editor) MakeDense() error {
	e.sketch = e.Record.Value()
	if err := e.draftDense(); err != nil {
		return err
	}
	str.Set(e.Record, e.sketch)
	return nil
}

// raise lifts a register to a rank, unless it is that high.
func (e *Editor) raise(index int, rank uint8) error {
	if !IsDense(e.sketch) {
		if done, err := e.raiseSparse(index, rank); done || err != nil {
			return err
		}
		if err := e.draftDense(); err != nil {
			return err
		}
	}
	if denseRank(e.sketch, index) < rank {
		if !e.drafted {
			e.sketch = e.Record.Splice(pairAt(index), 2, 2)
		}
		setDenseRank(e.sketch, index, rank)
		e.changed = true
	}
	return nil
}

// raiseSparse is raise, but returns false if the sketch has to turn dense first.
func (e *Editor) raiseSparse(index int, rank uint8) (bool, error) {
	if rank > maxSparseRank {
		return false, nil
	}
	at, first, old := findRun(e.sketch, index, HasVectors())
	if old.size == 0 {
		return false, ErrCorrupt
	}
	if old.rank >= rank {
		return true, nil
	}
	var buf [5]byte
	runs := appendRun(buf[:0], old.rank, index-first)
	runs = appendRun(runs, rank, 1)
	runs = appendRun(runs, old.rank, first+old.length-index-1)
	if growth := len(runs) - old.size; growth > 0 && int64(len(e.sketch)+growth) > e.MaxSparse {
		return false, nil
	}
	if !e.drafted {
		e.sketch = append((*e.Draft)[:0], e.sketch...)
	}
	e.useDraft(replaceRun(e.sketch, at, old.size, runs))
	e.changed = true
	return true, nil
}

func (e *Editor) draftDense() error {
	var u Union
	if err := u.Add(e.sketch); err != nil {
		return err
	}
	dense := slices.Grow((*e.Draft)[:0], denseSize)[:denseSize]
	u.writeDense(dense, [headerSize]byte(e.sketch))
	e.useDraft(dense)
	return nil
}

func (e *Editor) useDraft(s []byte) { *e.Draft, e.sketch, e.drafted = s, s, true }

// commit marks the cached estimate stale, and saves the draft if there is one.
func (e *Editor) commit() {
	if e.drafted {
		e.sketch[staleAt] |= staleFlag
		str.Set(e.Record, e.sketch)
	} else if e.sketch[staleAt]&staleFlag == 0 {
		e.Record.Splice(staleAt, 1, 1)[staleAt] |= staleFlag
	}
}
