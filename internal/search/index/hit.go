package index

import (
	"bytes"
	"cmp"
	"math"

	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// A Hit is a document that a query has found, as it was then. It keeps its segment in memory.
type Hit struct {
	Score float64
	// Explanation is nil unless the query asks for it.
	Explanation *Explanation

	contents *contents
	ordinal  uint16 // of the segment
	doc      uint16
}

// ID returns the document's ID.
func (h *Hit) ID() DocID { return h.contents.ids[h.doc] }

// Place returns a number that is greater for a document which was indexed later.
func (h *Hit) Place() int { return int(h.ordinal)<<16 | int(h.doc) }

// Key returns the document's key, for reading.
func (h *Hit) Key() []byte { return h.contents.keys.at(int(h.doc)) }

// Payload returns the document's payload, for reading. It is empty if there is none.
func (h *Hit) Payload() []byte { return h.contents.payload.at(int(h.doc)) }

// Number returns the first value of a numeric field, or the geohash of a geographic one, or NaN.
func (h *Hit) Number(f *schema.Field) float64 { return h.contents.field(f.Number).numbers.at(h.doc) }

// Text returns what a sortable text or tag field is sorted by, for reading.
func (h *Hit) Text(f *schema.Field) (value []byte, found bool) {
	if value = h.contents.field(f.Number).values.at(int(h.doc)); len(value) == 0 {
		return nil, false
	}
	return value[1:], true
}

// Holds reports whether a hit has a field's value, by Number or Text, so that a query can sort by it.
func Holds(f *schema.Field) bool {
	return f.Kind == schema.Numeric || f.Kind == schema.Geo || f.Sortable && (f.Kind == schema.Text || f.Kind == schema.Tag)
}

// A SortKey is a field that hits hold, or else the name of a yield.
type SortKey struct {
	Field      *schema.Field
	Yield      string
	Descending bool
}

// A SortValue is what a hit has for a SortKey. Its zero value is none.
type SortValue struct {
	Present, IsNumber bool
	Number            float64
	Text              []byte
}

// SortValue returns what a hit of the result has for a key.
func (r *Result) SortValue(h *Hit, key *SortKey) SortValue {
	number := math.NaN()
	switch {
	case key.Field == nil:
		for i := range r.Yields {
			if r.Yields[i].Name == key.Yield {
				number = r.Yields[i].Of(h)
			}
		}
	case key.numeric():
		number = h.Number(key.Field)
	default:
		text, found := h.Text(key.Field)
		return SortValue{Present: found, Text: text}
	}
	return SortValue{Present: !math.IsNaN(number), IsNumber: true, Number: number}
}

func (k *SortKey) numeric() bool {
	return k.Field != nil && (k.Field.Kind == schema.Numeric || k.Field.Kind == schema.Geo)
}

// Compare orders two values of a key. Those that are absent come last in either direction.
func (k *SortKey) Compare(a, b SortValue) int {
	switch {
	case !a.Present && !b.Present:
		return 0
	case !a.Present:
		return 1
	case !b.Present:
		return -1
	case k.Descending:
		a, b = b, a
	}
	if a.IsNumber {
		return cmp.Compare(a.Number, b.Number)
	}
	return bytes.Compare(a.Text, b.Text)
}

// compare orders hits as the query asks. Among equals the older document comes first, unless the last key descends.
func (r *run) compare(a, b *Hit) int {
	if len(r.Order) == 0 && a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	keys := r.Order
	if len(keys) == 0 {
		keys = r.ties
	}
	age := cmp.Compare(a.Place(), b.Place())
	for i := range keys {
		if order := keys[i].Compare(r.result.SortValue(a, &keys[i]), r.result.SortValue(b, &keys[i])); order != 0 {
			return order
		}
	}
	if len(keys) > 0 && keys[len(keys)-1].Descending {
		return -age
	}
	return age
}
