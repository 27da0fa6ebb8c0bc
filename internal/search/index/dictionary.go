package index

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/sorrel-db/sorrel/internal/search/schema"
)

const (
	// markEvery postings, a packed dictionary notes where their details lie.
	markEvery = 16
	// A term with denseDocs documents also has them as a set.
	denseDocs = 2048
)

// A dictionary has the terms of a segment's text fields, or the tags of one field, and for each its
// postings: the documents that have it. Terms go by their number in the list.
//
// A posting of a word also has a frequency, a mask of fields and details. The details are their
// length and then the word's positions, each as the distance from the last, all as varints. If the
// frequency or the mask needs more than a byte, the frequency is 0 and the details begin with both.
type dictionary struct {
	terms   texts
	details []byte
	// loose is nil once the dictionary is packed, and before its first term.
	loose *looseTerms

	table  table
	sorted []uint32 // the terms' numbers in their order
	starts []uint32 // where each term's postings begin, and then where the last ends
	docs   []uint16
	freqs  []uint8
	masks  []uint8
	marks  []uint32
	dense  map[uint32]bitset
}

// looseTerms has the postings in the order in which they came, chained backwards for each term. All
// views of the tail share it.
type looseTerms struct {
	mu    sync.Mutex
	table table
	heads []chain
	log   []loosePosting
}

type chain struct{ last, count uint32 }

type loosePosting struct {
	previous, details uint32
	doc               uint16
	freq, mask        uint8
}

func (d *dictionary) size() int { return len(d.terms.ends) }

func (d *dictionary) lookUp(t *table, hash uint32, term []byte) (uint32, bool) {
	return t.find(hash, func(n uint32) bool { return int(n) < d.size() && bytes.Equal(d.terms.at(int(n)), term) })
}

// find returns a term's number.
func (d *dictionary) find(hash uint32, term []byte) (uint32, bool) {
	if d.loose == nil {
		return d.lookUp(&d.table, hash, term)
	}
	d.loose.mu.Lock()
	defer d.loose.mu.Unlock()
	return d.lookUp(&d.loose.table, hash, term)
}

// add gives a loose dictionary the terms of its newest document.
func (d *dictionary) add(doc uint16, from *Document, terms []analyzedTerm) {
	if len(terms) == 0 {
		return
	}
	if d.loose == nil {
		d.loose = new(looseTerms)
	}
	l := d.loose
	l.mu.Lock()
	defer l.mu.Unlock()
	l.log, l.heads = roomy(l.log, len(terms)), roomy(l.heads, len(terms))
	d.details = roomy(d.details, int(terms[len(terms)-1].detailsEnd-terms[0].details))
	for i := range terms {
		t := &terms[i]
		term := from.bytes[t.start:t.end]
		n, known := d.lookUp(&l.table, t.hash, term)
		if !known {
			n, l.heads = d.terms.add(term), append(l.heads, chain{})
			l.table.insert(t.hash, n)
		} else if l.log[l.heads[n].last].doc == doc {
			continue // a tag that the document has twice
		}
		head := &l.heads[n]
		l.log = append(l.log, loosePosting{head.last, uint32(len(d.details)), doc, t.freq, t.mask})
		head.last, head.count = uint32(len(l.log)-1), head.count+1
		d.details = append(d.details, from.bytes[t.details:t.detailsEnd]...)
	}
}

// count returns how many postings a term has, those of the dead and of later documents included.
func (d *dictionary) count(term uint32) int {
	if d.loose == nil {
		return int(d.starts[term+1] - d.starts[term])
	}
	d.loose.mu.Lock()
	defer d.loose.mu.Unlock()
	return int(d.loose.heads[term].count)
}

// open sets p to a term's postings among a segment's first documents. It may use memory of s.
func (d *dictionary) open(p *postings, term uint32, docs int, s *scratch) {
	*p = postings{dictionary: d}
	if d.loose == nil {
		from, to := d.starts[term], d.starts[term+1]
		if p.first, p.docs = int(from), d.docs[from:to]; len(d.freqs) > 0 {
			p.freqs, p.masks = d.freqs[from:to], d.masks[from:to]
		}
		if len(p.docs) >= denseDocs {
			p.dense = d.dense[term]
		}
		return
	}
	d.loose.mu.Lock()
	head, log := d.loose.heads[term], d.loose.log
	d.loose.mu.Unlock()
	for ; head.count > 0 && int(log[head.last].doc) >= docs; head.count-- {
		head.last = log[head.last].previous
	}
	n := int(head.count)
	p.docs, p.freqs, p.masks, p.offsets = s.docs.take(n), s.octets.take(n), s.octets.take(n), s.offsets.take(n)
	for i, at := n-1, head.last; i >= 0; i-- {
		entry := &log[at]
		p.docs[i], p.freqs[i], p.masks[i], p.offsets[i], at = entry.doc, entry.freq, entry.mask, entry.details, entry.previous
	}
}

func (d *dictionary) records() int {
	if d.loose != nil {
		return len(d.loose.log)
	}
	return len(d.docs)
}

// bytes and records are for the store's own dictionaries, under its lock.
func (d *dictionary) bytes() int {
	n := d.terms.bytes() + cap(d.details) + d.table.bytes() + 4*(cap(d.sorted)+cap(d.starts)+cap(d.marks)) +
		2*cap(d.docs) + cap(d.freqs) + cap(d.masks) + len(d.dense)*segmentDocs/8
	if l := d.loose; l != nil {
		n += l.table.bytes() + 8*cap(l.heads) + 12*cap(l.log)
	}
	return n
}

// postings are those of one term, in the order of their documents.
type postings struct {
	dictionary   *dictionary
	docs         []uint16
	freqs, masks []uint8
	dense        bitset
	offsets      []uint32 // of the details, if the dictionary is loose
	first        int      // otherwise, the place of the first posting among all
	// The details of the posting at the place known lie at knownOffset.
	known, knownOffset int
}

func uvarint(b []byte) (value uint64, rest []byte) {
	if b[0] < 0x80 {
		return uint64(b[0]), b[1:]
	}
	value, n := binary.Uvarint(b)
	return value, b[n:]
}

// details returns those of a posting, without their length.
func (p *postings) details(i int) []byte {
	all := p.dictionary.details
	if p.offsets != nil {
		length, rest := uvarint(all[p.offsets[i]:])
		return rest[:length]
	}
	place := p.first + i
	if p.known > place || p.known < place&^(markEvery-1) {
		p.known, p.knownOffset = place&^(markEvery-1), int(p.dictionary.marks[place/markEvery])
	}
	length, rest := uvarint(all[p.knownOffset:])
	for ; p.known < place; p.known++ {
		p.knownOffset = len(all) - len(rest) + int(length)
		length, rest = uvarint(rest[length:])
	}
	return rest[:length]
}

// wide decodes a posting whose frequency is 0, and returns the rest of its details.
func (p *postings) wide(i int) (freq uint64, mask schema.Mask, positions []byte) {
	freq, positions = uvarint(p.details(i))
	mask.Low, positions = uvarint(positions)
	mask.High, positions = uvarint(positions)
	return freq, mask, positions
}

func (p *postings) frequency(i int) uint64 {
	if freq := p.freqs[i]; freq != 0 {
		return uint64(freq)
	}
	freq, _, _ := p.wide(i)
	return freq
}

func (p *postings) within(i int, fields schema.Mask) bool {
	if p.freqs[i] != 0 {
		return uint64(p.masks[i])&fields.Low != 0
	}
	_, mask, _ := p.wide(i)
	return mask.Meets(fields)
}

func (p *postings) appendPositions(dst []uint32, i int) []uint32 {
	rest := p.details(i)
	if p.freqs[i] == 0 {
		_, _, rest = p.wide(i)
	}
	for position := uint32(0); len(rest) > 0; {
		var step uint64
		step, rest = uvarint(rest)
		position += uint32(step)
		dst = append(dst, position)
	}
	return dst
}

// seek returns the place of the first document from doc on in a sorted list. It is quick if that
// lies at or a little after a hint.
func seek(docs []uint16, hint int, doc uint16) int {
	if hint > 0 && docs[hint-1] >= doc {
		hint = 0
	}
	low, high := hint, hint
	for step := 1; high < len(docs) && docs[high] < doc; step *= 2 {
		low, high = high+1, high+step
	}
	for high = min(high, len(docs)); low < high; {
		if middle := int(uint(low+high) >> 1); docs[middle] < doc {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// scratch is the memory that the work on one segment needs.
type scratch struct {
	docs    bump[uint16]
	octets  bump[uint8]
	offsets bump[uint32]
	words   bump[uint64]
}

func (s *scratch) reset() { s.docs.used, s.octets.used, s.offsets.used, s.words.used = 0, 0, 0, 0 }

func (s *scratch) bytes() int {
	return 2*len(s.docs.all) + len(s.octets.all) + 4*len(s.offsets.all) + 8*len(s.words.all)
}

// A bump hands out slices, with any contents, that live until it is reset.
type bump[T any] struct {
	all  []T
	used int
}

func (b *bump[T]) take(n int) []T {
	if b.used+n > len(b.all) {
		b.all, b.used = make([]T, max(2*len(b.all), n, 1024)), 0
	}
	b.used += n
	return b.all[b.used-n : b.used : b.used]
}
