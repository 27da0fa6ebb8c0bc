package index

import (
	"math"
	"slices"
	"sync/atomic"
)

const (
	segmentDocs = 1 << 16
	// The tail is sealed at tailDocs, or sooner if they are large.
	tailDocs = 4096
)

// A DocID is a document's for as long as its key stays in the index, whatever changes. Then it is used again.
type DocID uint32

// contents is all of a segment but which documents are alive. Only the store's own tail changes.
type contents struct {
	size        int
	packed      bool
	occurrences int64 // after a merge, an estimate

	ids     []DocID
	prints  []uint64
	keys    texts
	lengths column[uint32] // the sum of the words' frequencies
	peaks   column[uint32] // the greatest of them
	scores  column[float32]
	payload texts
	// shortest is the least of the lengths, and bestScore the greatest of the scores.
	shortest  uint32
	bestScore float32

	deadlines, fieldDeadlines column[int64]
	// earliest is a time before which no live document has either deadline.
	earliest *atomic.Int64

	words   dictionary
	missing dictionary // has a term for each field that is missed
	fields  []fieldData
}

// fieldData is what a segment has for one field, apart from its words.
type fieldData struct {
	tags    dictionary
	numbers numbers
	// values has what a sortable field is sorted by, after a byte that tells it from none, or a shape after its box.
	values texts
}

func newContents() *contents {
	c := &contents{shortest: math.MaxUint32, earliest: new(atomic.Int64)}
	c.earliest.Store(math.MaxInt64)
	return c
}

// field returns a field's data, which is empty if the segment is older than the field.
func (c *contents) field(number int) *fieldData {
	if number >= len(c.fields) {
		return new(fieldData)
	}
	return &c.fields[number]
}

func (c *contents) widen(fields int) {
	if fields > len(c.fields) {
		c.fields = append(c.fields, make([]fieldData, fields-len(c.fields))...)
	}
}

// A header is what a segment has for every document.
type header struct {
	id                      DocID
	print                   uint64
	key, payload            []byte
	length, peak            uint32
	score                   float32
	deadline, fieldDeadline int64
}

func (c *contents) header(doc uint16) header {
	return header{
		c.ids[doc], c.prints[doc], c.keys.at(int(doc)), c.payload.at(int(doc)), c.lengths.at(doc), c.peaks.at(doc),
		c.scores.at(doc), c.deadlines.at(doc), c.fieldDeadlines.at(doc),
	}
}

func (c *contents) addHeader(h *header) (doc uint16) {
	doc = uint16(c.size)
	c.size++
	c.ids, c.prints = append(c.ids, h.id), append(c.prints, h.print)
	c.keys.add(h.key)
	c.payload.put(doc, h.payload)
	c.lengths.put(doc, h.length)
	c.peaks.put(doc, h.peak)
	c.scores.put(doc, h.score)
	c.shortest, c.bestScore = min(c.shortest, h.length), max(c.bestScore, h.score)
	c.deadlines.put(doc, h.deadline)
	c.fieldDeadlines.put(doc, h.fieldDeadline)
	for _, deadline := range [...]int64{h.deadline, h.fieldDeadline} {
		if deadline != 0 && deadline < c.earliest.Load() {
			c.earliest.Store(deadline)
		}
	}
	return doc
}

// add appends a document to the tail.
func (c *contents) add(id DocID, d *Document) (doc uint16) {
	doc = c.addHeader(&header{id, d.print, d.Key, d.Payload, d.length, d.peak, float32(d.Score), d.Deadline, d.FieldDeadline})
	c.occurrences += int64(d.occurrences)
	c.words.add(doc, d, d.words)
	c.missing.add(doc, d, d.missing)
	c.widen(len(d.fields))
	for i, f := range d.fields {
		data := &c.fields[i]
		data.tags.add(doc, d, d.tags[f.tags:f.tagsEnd])
		data.values.put(doc, d.bytes[f.value:f.valueEnd])
		for _, n := range f.numbers {
			data.numbers.add(doc, n)
		}
	}
	return doc
}

// frozen returns the tail as it is now.
func (c *contents) frozen() *contents {
	copied := *c
	copied.fields = slices.Clone(c.fields)
	return &copied
}

// Usage says what an index holds, the dead that await a merge included.
type Usage struct {
	// These are in bytes.
	Postings, Positions, Documents, Keys, Values, Vectors int64
	// Records counts postings and numbers, and Occurrences the positions in them.
	Records, Occurrences int64
	Segments             int
}

// Bytes returns the sum of the sizes.
func (u Usage) Bytes() int64 {
	return u.Postings + u.Positions + u.Documents + u.Keys + u.Values + u.Vectors
}

func (c *contents) measure(u *Usage) {
	const fieldBytes = 400
	u.Segments++
	u.Occurrences += c.occurrences
	u.Documents += int64(4*(cap(c.ids)+cap(c.lengths)+cap(c.peaks)+cap(c.scores)) + c.keys.bytes() + c.payload.bytes() +
		8*(cap(c.prints)+cap(c.deadlines)+cap(c.fieldDeadlines)+wordsFor(c.size)) + fieldBytes*(cap(c.fields)+2))
	u.Positions += int64(cap(c.words.details))
	u.Postings += int64(c.words.bytes() - cap(c.words.details) + c.missing.bytes())
	u.Records += int64(c.words.records())
	for i := range c.fields {
		f := &c.fields[i]
		u.Postings += int64(f.tags.bytes() + f.numbers.bytes())
		u.Values += int64(f.values.bytes())
		u.Records += int64(f.tags.records() + len(f.numbers.first) + len(f.numbers.moreDocs))
	}
}

func (c *contents) bytes() int64 {
	var u Usage
	c.measure(&u)
	return u.Bytes()
}

// A segment is contents with the documents that are alive in them.
type segment struct {
	*contents
	live  bitset
	alive int
	// slot is what the store's places call the segment.
	slot uint16
	// sealedBytes is 0 for the tail.
	sealedBytes int64
	// viewed is the store's count of views at the time when live became its own.
	viewed uint64
}
