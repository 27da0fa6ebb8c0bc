// Package completion is the value of a key of suggestions: strings with a score and a payload each,
// in the order of their lower case. The FT.SUG commands and the codec call it.
package completion

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// MaxStringBytes bounds a suggestion's string.
const MaxStringBytes = 1024

// Type is the registration of suggestions. A value is the root of a tree.
var Type = &record.Type{
	Kind:     record.Suggestions,
	Name:     "trietype0",
	Encoding: func(*record.Record) string { return "raw" },
	Len:      Len,
	Walk:     walk,
	Check:    check,
}

// An Entry is one suggestion. Those that a value gives out live until it changes.
type Entry struct {
	String, Payload []byte
	Score           float32
	// Folded is what a prefix is compared with. It is ignored in an entry that is passed in.
	Folded []byte
}

// An item's key is the folded string, which is UTF-8, a byte that UTF-8 lacks, and the string.
// This is its payload.
type item struct {
	payload      arena.Ref // 0 for none
	payloadBytes uint32
	score        float32
	foldedBytes  uint16
}

const itemBytes = 18

func itemOf(b []byte) item {
	le := binary.LittleEndian
	return item{arena.Ref(le.Uint64(b)), le.Uint32(b[8:]), math.Float32frombits(le.Uint32(b[12:])), le.Uint16(b[16:])}
}

func (it item) store(b []byte) {
	le := binary.LittleEndian
	le.PutUint64(b, uint64(it.payload))
	le.PutUint32(b[8:], it.payloadBytes)
	le.PutUint32(b[12:], math.Float32bits(it.score))
	le.PutUint16(b[16:], it.foldedBytes)
}

// Fold returns a string in the form by which entries are ordered and found.
func Fold(s []byte) []byte { return bytes.ToLower(s) }

func keyOf(s []byte) []byte { return append(append(Fold(s), 0xFF), s...) }

func treeOf(r *record.Record) btree.Tree {
	if len(r.Value()) == 0 {
		return btree.Tree{}
	}
	return *arena.As[btree.Tree](r.Value())
}

func editTree(r *record.Record) *btree.Tree {
	if len(r.Value()) == 0 {
		clear(r.Splice(0, 0, arena.SizeOf[btree.Tree]()))
	}
	return arena.As[btree.Tree](r.Edit())
}

// Len returns the number of suggestions.
func Len(r *record.Record) int { return treeOf(r).Len() }

// Score returns that of a string, if it is there.
func Score(r *record.Record, s []byte) (float32, bool) {
	var at btree.Iter
	if at.Open(r.Mem, treeOf(r)); !at.Seek(0, keyOf(s)) {
		return 0, false
	}
	return itemOf(at.Payload()).score, true
}

// Put adds a string of at most MaxStringBytes, or gives it another score. An empty payload leaves
// any that it has. Put reports whether the string is new.
func Put(r *record.Record, e Entry) bool {
	key := keyOf(e.String)
	it := item{foldedBytes: uint16(len(key) - len(e.String) - 1)}
	var at btree.Iter
	at.Open(r.Mem, treeOf(r))
	found := at.Seek(0, key)
	if found {
		it = itemOf(at.Payload())
	}
	if it.score = e.Score; len(e.Payload) > 0 {
		it.free(r.Mem)
		ref, block := r.Mem.Alloc(len(e.Payload))
		it.payload, it.payloadBytes = ref, uint32(copy(block, e.Payload))
	}
	if found {
		it.store(at.EditPayload())
		return false
	}
	var stored [itemBytes]byte
	it.store(stored[:])
	return editTree(r).Insert(r.Mem, 0, key, stored[:])
}

func (it item) free(m *arena.Mem) {
	if it.payload != 0 {
		m.Free(it.payload)
	}
}

// Delete removes a string, and reports whether it was there.
func Delete(r *record.Record, s []byte) bool {
	key := keyOf(s)
	var at btree.Iter
	if at.Open(r.Mem, treeOf(r)); !at.Seek(0, key) {
		return false
	}
	itemOf(at.Payload()).free(r.Mem)
	return editTree(r).Delete(r.Mem, 0, key)
}

// From yields the entries in order, from the first that could begin with a folded prefix.
func From(r *record.Record, folded []byte) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var at btree.Iter
		at.Open(r.Mem, treeOf(r))
		for at.Seek(0, folded); at.Valid(); at.Next() {
			it, key := itemOf(at.Payload()), at.Key()
			e := Entry{String: key[it.foldedBytes+1:], Score: it.score, Folded: key[:it.foldedBytes]}
			if it.payload != 0 {
				e.Payload = r.Mem.Read(it.payload)[:it.payloadBytes]
			}
			if !yield(e) {
				return
			}
		}
	}
}

func walk(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
	if len(value) == 0 {
		return 0
	}
	return arena.As[btree.Tree](value).Walk(m, cursor, v, func(stored []byte) {
		if it := itemOf(stored); it.payload != 0 {
			it.payload = v.Leaf(it.payload)
			it.store(stored)
		}
	})
}

func check(r *record.Record) error {
	if err := treeOf(r).Check(r.Mem); err != nil {
		return err
	}
	for e := range From(r, nil) {
		if !bytes.Equal(e.Folded, Fold(e.String)) || math.IsNaN(float64(e.Score)) {
			return fmt.Errorf("completion: %q with score %v is filed under %q", e.String, e.Score, e.Folded)
		}
	}
	return nil
}
