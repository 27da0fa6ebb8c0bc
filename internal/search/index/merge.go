package index

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"
)

const (
	// fanIn segments are merged at once while documents keep coming.
	fanIn = 8
	// A store that is left alone seals a tail of restingDocs.
	restingDocs = 256
	dead        = -1
)

// Tidy does one merge if any is worthwhile, and reports whether it has. More is worthwhile in a
// store that is resting. It holds the lock only at its start and end, and calls rest often in
// between. One goroutine at a time may call it.
func (s *Store) Tidy(resting bool, rest func()) bool {
	first, sources := s.chooseMerge(resting)
	if sources == nil {
		return false
	}
	m := merger{seed: s.seed, sources: sources, rest: rest, merged: newContents()}
	m.merge()
	s.install(first, &m)
	return true
}

func (s *Store) chooseMerge(resting bool) (first int, sources []segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.docs == 0 {
		s.keys, s.places, s.free = nil, nil, nil
	}
	if tail := s.tail(); resting && (tail.size >= restingDocs || tail.alive*2 < tail.size) {
		s.sealTail()
	}
	s.charge()
	sealed, limit := s.segments[:len(s.segments)-1], s.mergeLimit()
	for first = range sealed {
		if run := runFrom(sealed[first:], limit); worthMerging(run, resting || first+len(run) < len(sealed)) {
			s.views.Add(1) // the merge reads the live sets as a view does
			for _, seg := range run {
				sources = append(sources, *seg)
			}
			break
		}
	}
	return first, sources
}

// runFrom returns as many of the first segments as fit into one.
func runFrom(segments []*segment, limit int64) []*segment {
	docs, size := 0, int64(0)
	for i, seg := range segments {
		docs, size = docs+seg.alive, size+seg.packedBytes()
		if i > 0 && (docs > segmentDocs || size > limit) {
			return segments[:i]
		}
	}
	return segments
}

// worthMerging keeps the times that a document is copied logarithmic: a segment is only rewritten
// for the sake of many dead, or together with half as many others. A run is complete if no more
// segments are about to join it.
func worthMerging(run []*segment, complete bool) bool {
	others := 0
	for _, seg := range run[1:] {
		others += seg.alive
	}
	first := run[0]
	if first.alive*3 <= first.size*2 {
		return true
	}
	comparable := first.alive <= 2*others
	if complete {
		return comparable || !first.packed
	}
	return comparable && len(run) >= fanIn
}

// install puts the result in place of its sources, less the documents that have died meanwhile.
func (s *Store) install(first int, m *merger) {
	seg := &segment{contents: m.merged, live: make(bitset, wordsFor(m.merged.size)), sealedBytes: m.merged.bytes()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopt(seg)
	for i, numbers := range m.numbers {
		source := s.segments[first+i]
		for old := range source.live.each {
			doc := uint16(numbers[old])
			seg.live.add(doc)
			s.places[seg.ids[doc]] = place{seg.slot, doc}
		}
		seg.alive += source.alive
		s.bySlot[source.slot] = nil
	}
	if s.segments = slices.Delete(s.segments, first, first+len(m.sources)); seg.size > 0 {
		s.segments = slices.Insert(s.segments, first, seg)
	} else {
		s.bySlot[seg.slot] = nil
	}
	s.charge()
	s.view.Store(nil)
}

// A merger makes one packed segment of the live documents of several.
type merger struct {
	seed    maphash.Seed
	sources []segment
	rest    func()
	merged  *contents
	// numbers has, for each document of each source, its number in the result, or dead.
	numbers [][]int32
	scratch scratch
}

func (m *merger) merge() {
	c, docs := m.merged, 0
	for i := range m.sources {
		docs += m.sources[i].alive
	}
	c.ids, c.prints, c.keys.ends = make([]DocID, 0, docs), make([]uint64, 0, docs), make([]uint32, 0, docs)
	c.lengths, c.peaks, c.scores = make(column[uint32], 0, docs), make(column[uint32], 0, docs), make(column[float32], 0, docs)
	for i := range m.sources {
		m.copyColumns(&m.sources[i])
	}
	c.words = m.dictionary(true, func(c *contents) *dictionary { return &c.words })
	c.missing = m.dictionary(false, func(c *contents) *dictionary { return &c.missing })
	for i := range c.fields {
		f := &c.fields[i]
		f.tags = m.dictionary(false, func(c *contents) *dictionary { return &c.field(i).tags })
		f.numbers.pack(m.rest)
		f.values.trim()
	}
	c.ids, c.prints, c.lengths, c.peaks, c.scores = trimmed(c.ids), trimmed(c.prints), trimmed(c.lengths), trimmed(c.peaks), trimmed(c.scores)
	c.deadlines, c.fieldDeadlines, c.packed = trimmed(c.deadlines), trimmed(c.fieldDeadlines), true
	c.keys.trim()
	c.payload.trim()
}

func (m *merger) copyColumns(source *segment) {
	c, numbers := m.merged, slices.Repeat([]int32{dead}, source.size)
	c.widen(len(source.fields))
	c.occurrences += source.liveShare(source.occurrences)
	for old := range source.live.each {
		h := source.header(old)
		doc := c.addHeader(&h)
		numbers[old] = int32(doc)
		for i := range source.fields {
			c.fields[i].numbers.copyFrom(doc, &source.fields[i].numbers, old)
			c.fields[i].values.put(doc, source.fields[i].values.at(int(old)))
		}
		if doc%64 == 0 {
			m.rest()
		}
	}
	m.numbers = append(m.numbers, numbers)
}

// dictionary merges one dictionary of each source, a term at a time.
func (m *merger) dictionary(words bool, of func(c *contents) *dictionary) (d dictionary) {
	from, done := make([]*dictionary, len(m.sources)), make([][]bool, len(m.sources))
	var records, details int64
	for i := range m.sources {
		source := &m.sources[i]
		from[i] = of(source.contents)
		done[i] = make([]bool, from[i].size())
		records, details = records+source.liveShare(int64(from[i].records())), details+source.liveShare(int64(len(from[i].details)))
	}
	// This is room enough for chance, and too little to be trimmed by a copy.
	records, details = records+records/32, details+details/32
	if d.docs = make([]uint16, 0, records); words {
		d.freqs, d.masks, d.details = make([]uint8, 0, records), make([]uint8, 0, records), make([]byte, 0, details)
		d.marks = make([]uint32, 0, records/markEvery+1)
	}
	var hashes []uint32
	for i := range from {
		for n := range from[i].size() {
			if done[i][n] {
				continue
			}
			term, start := from[i].terms.at(n), len(d.docs)
			hash := hashOf(m.seed, term)
			m.copyPostings(&d, words, i, from[i], uint32(n))
			for j := i + 1; j < len(from); j++ {
				if n, found := from[j].find(hash, term); found {
					done[j][n] = true
					m.copyPostings(&d, words, j, from[j], n)
				}
			}
			if len(d.docs) > start {
				d.starts, hashes = append(roomy(d.starts, 1), uint32(start)), append(roomy(hashes, 1), hash)
				d.terms.add(term)
			}
			m.rest()
		}
	}
	d.pack(hashes, m.merged.size, m.rest)
	return d
}

func (m *merger) copyPostings(d *dictionary, words bool, source int, from *dictionary, term uint32) {
	var p postings
	m.scratch.reset()
	from.open(&p, term, m.sources[source].size, &m.scratch)
	numbers := m.numbers[source]
	for i, old := range p.docs {
		if numbers[old] == dead {
			continue
		}
		if words {
			if len(d.docs)%markEvery == 0 {
				d.marks = append(d.marks, uint32(len(d.details)))
			}
			details := p.details(i)
			d.details = append(binary.AppendUvarint(d.details, uint64(len(details))), details...)
			d.freqs, d.masks = append(d.freqs, p.freqs[i]), append(d.masks, p.masks[i])
		}
		d.docs = append(d.docs, uint16(numbers[old]))
	}
}

// pack completes a dictionary that has its terms and postings.
func (d *dictionary) pack(hashes []uint32, docs int, rest func()) {
	d.terms.trim()
	d.starts, d.marks = trimmed(append(d.starts, uint32(len(d.docs)))), trimmed(d.marks)
	d.docs, d.freqs, d.masks, d.details = trimmed(d.docs), trimmed(d.freqs), trimmed(d.masks), trimmed(d.details)
	d.table.resize(len(hashes)*3/2 + 2)
	items := make([]ranked, len(hashes))
	for n, hash := range hashes {
		d.table.insert(hash, uint32(n))
		var lead [8]byte
		copy(lead[:], d.terms.at(n))
		items[n] = ranked{binary.BigEndian.Uint64(lead[:]), uint32(n)}
		if list := d.docs[d.starts[n]:d.starts[n+1]]; len(list) >= denseDocs {
			if d.dense == nil {
				d.dense = map[uint32]bitset{}
			}
			d.dense[uint32(n)] = make(bitset, wordsFor(docs))
			d.dense[uint32(n)].addAll(list)
		}
		if n%256 == 0 {
			rest()
		}
	}
	d.sort(sortRanked(items, rest), rest)
}

// sort completes the order of terms that are sorted by their first bytes.
func (d *dictionary) sort(items []ranked, rest func()) {
	d.sorted = make([]uint32, len(items))
	start, steps := 0, 0
	for i, item := range items {
		if d.sorted[i] = item.n; i+1 < len(items) && items[i+1].rank == item.rank {
			continue
		}
		slices.SortFunc(d.sorted[start:i+1], func(a, b uint32) int {
			if steps++; steps%1024 == 0 {
				rest()
			}
			return bytes.Compare(d.terms.at(int(a)), d.terms.at(int(b)))
		})
		start = i + 1
	}
}
