package index

import (
	"bytes"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// keyTables is how many tables share the keys, so that none takes long to grow.
const keyTables = 256

// A Store is the documents of one index. It is safe for concurrent use, provided that changes to
// one key come one after another. Its lock is taken after shards.
type Store struct {
	seed  maphash.Seed
	salt  uint64
	meter Meter
	view  atomic.Pointer[view] // nil after a change
	views atomic.Uint64        // how many have been made
	// changes counts the batches that have changed anything.
	changes atomic.Uint64

	mu          sync.RWMutex
	schema      *schema.Definition
	vectors     []VectorIndex // by the fields' numbers
	segments    []*segment    // the last is the tail
	bySlot      []*segment
	keys        []table // of DocIDs
	places      []place // by DocID
	free        []DocID
	docs        int
	totalLength uint64
	added       uint64
	tailInput   int // the bytes that the tail has taken in
	uncharged   int // and those that the store has since it last charged
	charged     int64
	stamp       Stamp
	closed      bool
}

// A Stamp is what the last writer has noted about the state of a store. Queries get it back.
type Stamp struct {
	// Position is that in the journal.
	Position int64
	// Provisional marks a state in the middle of a transaction or script.
	Provisional bool
}

// A place is a segment's slot and a document in it.
type place struct{ slot, doc uint16 }

// NewStore returns an empty store. Its schema's vector fields need [Store.Redefine] before any use.
func NewStore(d *schema.Definition, meter Meter) *Store {
	s := &Store{seed: maphash.MakeSeed(), salt: rand.Uint64(), meter: meter, schema: d}
	s.addTail()
	return s
}

// Redefine gives the store a later form of its schema, and an index for each new vector field.
// Documents keep their terms until they are put again.
func (s *Store) Redefine(d *schema.Definition, newVectors func(f *schema.Field) VectorIndex) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schema, s.vectors = d, slices.Clip(s.vectors)
	for _, f := range d.Fields[len(s.vectors):] {
		if s.vectors = append(s.vectors, nil); f.Kind == schema.Vector {
			s.vectors[f.Number] = newVectors(f)
		}
	}
	s.view.Store(nil)
}

// Close releases the vector indexes and the charge. From then on the store takes no changes, and queries fail.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eachVectors(func(_ int, v VectorIndex) { v.Close() })
	s.vectors, s.closed = nil, true
	s.charge()
	s.view.Store(nil)
}

func (s *Store) eachVectors(visit func(field int, v VectorIndex)) {
	for field, v := range s.vectors {
		if v != nil {
			visit(field, v)
		}
	}
}

func (s *Store) adopt(seg *segment) {
	slot := slices.Index(s.bySlot, nil)
	if slot < 0 {
		slot, s.bySlot = len(s.bySlot), append(s.bySlot, nil)
	}
	seg.slot, s.bySlot[slot], seg.viewed = uint16(slot), seg, s.views.Load()
}

func (s *Store) addTail() {
	tail := &segment{contents: newContents(), live: make(bitset, wordsFor(tailDocs))}
	s.adopt(tail)
	s.segments, s.tailInput = append(s.segments, tail), 0
}

func (s *Store) tail() *segment { return s.segments[len(s.segments)-1] }

func (s *Store) sealTail() {
	s.tail().sealedBytes = s.tail().bytes()
	s.addTail()
}

// keyTable returns the table for a key, and its hash there.
func (s *Store) keyTable(key []byte) (*table, uint32) {
	hash := maphash.Bytes(s.seed, key)
	return &s.keys[hash>>32%keyTables], uint32(hash)
}

func (s *Store) locate(key []byte) (seg *segment, doc uint16) {
	if s.keys == nil {
		return nil, 0
	}
	t, hash := s.keyTable(key)
	id, found := t.find(hash, func(id uint32) bool {
		at := s.places[id]
		return bytes.Equal(s.bySlot[at.slot].keys.at(int(at.doc)), key)
	})
	if !found {
		return nil, 0
	}
	return s.bySlot[s.places[id].slot], s.places[id].doc
}

func (s *Store) holds(key []byte, print uint64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	seg, doc := s.locate(key)
	return seg != nil && seg.prints[doc] == print
}

// Analyze readies a document whose content has been read by the store's schema. It reports whether
// the store needs it: not if it has the same already.
func (s *Store) Analyze(a *Analyzer, def *schema.Definition, d *Document) (needed bool, _ *document.Failure) {
	if d.print = d.Fingerprint(s.salt + def.Revision); s.holds(d.Key, d.print) {
		return false, nil
	}
	for _, f := range def.Fields {
		if f.Kind == schema.Vector {
			if err := checkVector(f, &d.Fields[f.Number]); err != nil {
				return true, &document.Failure{Field: f, Err: err}
			}
		}
	}
	a.schema, a.seed = def, s.seed
	return true, a.analyze(d)
}

// Apply puts and removes documents, so that a query sees all of that or none. It reports whether
// there is now more for Tidy to do.
func (s *Store) Apply(docs []*Document, stamp Stamp) (untidy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	tailBytes := int(s.mergeLimit() / tailShare)
	for _, d := range docs {
		if d.Gone {
			s.remove(d.Key)
		} else if s.put(d); s.tail().size == tailDocs || s.tailInput > tailBytes {
			s.sealTail()
			untidy = true
		}
	}
	if s.uncharged >= chargeBytes {
		s.charge()
	}
	s.stamp = Stamp{max(s.stamp.Position, stamp.Position), stamp.Provisional || s.stamp.Provisional}
	s.changes.Add(1)
	s.view.Store(nil)
	return untidy
}

// Confirm ends the provisional state, which has reached a position.
func (s *Store) Confirm(position int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stamp = Stamp{Position: max(s.stamp.Position, position)}
	s.view.Store(nil)
}

// editLive returns a segment's live set for a change.
func (s *Store) editLive(seg *segment) bitset {
	if views := s.views.Load(); seg.viewed != views {
		seg.live, seg.viewed = slices.Clone(seg.live), views
	}
	return seg.live
}

func (s *Store) kill(seg *segment, doc uint16) DocID {
	s.editLive(seg).remove(doc)
	seg.alive--
	s.docs--
	s.totalLength -= uint64(seg.lengths.at(doc))
	return seg.ids[doc]
}

func (s *Store) remove(key []byte) {
	if seg, doc := s.locate(key); seg != nil {
		id := s.kill(seg, doc)
		t, hash := s.keyTable(key)
		t.remove(hash, uint32(id))
		s.free = append(s.free, id)
		s.eachVectors(func(_ int, v VectorIndex) { v.Remove(id) })
	}
}

func (s *Store) put(d *Document) {
	var id DocID
	if seg, doc := s.locate(d.Key); seg == nil {
		id = s.newID(d.Key)
	} else if seg.prints[doc] != d.print {
		id = s.kill(seg, doc)
	} else {
		return
	}
	tail := s.tail()
	doc := tail.add(id, d)
	s.editLive(tail).add(doc)
	tail.alive++
	s.places[id] = place{tail.slot, doc}
	s.docs, s.added, s.totalLength = s.docs+1, s.added+1, s.totalLength+uint64(d.length)
	input := d.inputBytes()
	s.tailInput, s.uncharged = s.tailInput+input, s.uncharged+input
	s.eachVectors(func(field int, v VectorIndex) {
		if values := &d.Fields[field]; len(values.Texts)+len(values.Numbers) > 0 {
			v.Put(id, d.Key, values)
		} else {
			v.Remove(id)
		}
	})
}

func (s *Store) newID(key []byte) (id DocID) {
	if last := len(s.free) - 1; last >= 0 {
		id, s.free = s.free[last], s.free[:last]
	} else {
		id, s.places = DocID(len(s.places)), append(s.places, place{})
	}
	if s.keys == nil {
		s.keys = make([]table, keyTables)
	}
	t, hash := s.keyTable(key)
	t.insert(hash, uint32(id))
	return id
}

// Statistics describe a store.
type Statistics struct {
	Usage
	// Docs counts the live documents, and Added all that have ever been put.
	Docs  int
	Added uint64
	// InArena is the part of the usage that lies in the engine's arena, and is counted there.
	InArena int64
}

// Statistics takes time in proportion to the segments and fields.
func (s *Store) Statistics() Statistics {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.statistics()
}

func (s *Store) statistics() Statistics {
	stats := Statistics{Docs: s.docs, Added: s.added}
	for _, seg := range s.segments {
		seg.measure(&stats.Usage)
	}
	stats.Keys = int64(4*(cap(s.places)+cap(s.free)) + 32*len(s.keys))
	for i := range s.keys {
		stats.Keys += int64(s.keys[i].bytes())
	}
	s.eachVectors(func(_ int, v VectorIndex) {
		outside, inArena := v.Bytes()
		stats.Vectors, stats.InArena = stats.Vectors+outside+inArena, stats.InArena+inArena
	})
	return stats
}

// Changes returns a number that grows with every change.
func (s *Store) Changes() uint64 { return s.changes.Load() }
