package record

import "github.com/sorrel-db/sorrel/internal/arena"

// Kind is the number under which records name their type.
type Kind uint8

// The kinds. They exist only in memory, so their numbers are free to change.
const (
	String Kind = iota
	List
	Set
	SortedSet
	Hash
	Stream
	Array
	JSON
	TimeSeries
	Bloom
	Cuckoo
	CMS
	TopK
	TDigest
	VectorSet
	Suggestions

	// MaxKinds bounds the numbers that fit a record's header.
	MaxKinds = kindMask + 1
)

// Type is all that the rest of the server knows about a data type. A value of no
// bytes is a valid empty value of every type.
type Type struct {
	Kind Kind
	// Name is what the TYPE command answers.
	Name string
	// Encoding returns Redis's name for the nearest equivalent of the value's form.
	Encoding func(r *Record) string
	// Len returns the number of elements, in constant time.
	Len func(r *Record) int
	// Walk takes v over the blocks that hang from a value, starting at a cursor, and
	// returns the cursor at which to go on; 0 is both the start and the end. value
	// is writable, but Walk writes only to store a Ref that v has replaced. It is
	// nil for a type whose values have no blocks.
	Walk func(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64
	// Due returns, in constant time, a Unix time in milliseconds before which no part
	// of the value expires, or 0 if none ever does. It is nil for a type whose values
	// have no parts that expire.
	Due func(m *arena.Mem, value []byte) int64
	// Prefetch starts loading what a lookup of element in the value would read. It
	// may be nil.
	Prefetch func(r *Record, element []byte)
	// Packs says that a value of a few elements lies in its record, and so comes into the
	// cache with it, and that Prefetch reads only the ends of a longer one.
	Packs bool
	// Check walks the whole value and reports the first broken invariant. It may be
	// nil if every byte string is a valid value.
	Check func(r *Record) error
}

// WalkAll takes v over all blocks of a record of this type, its own last.
func (t *Type) WalkAll(r *Record, v *arena.Visitor) {
	if t.Walk != nil {
		t.Walk(r.Mem, r.Value(), 0, v)
	}
	r.Walk(v)
}

// Size returns the bytes that a record of this type occupies.
func (t *Type) Size(r *Record) int { return t.Estimate(r, 0) }

// UsualSamples gives an Estimate within a few percent for a value whose elements are alike.
const UsualSamples = 5

// Estimate is Size from some samples of each run of pages; see [arena.Measuring].
func (t *Type) Estimate(r *Record, samples int) int {
	v := arena.Measuring(samples)
	t.WalkAll(r, v)
	return v.Bytes()
}

// Copy points to at a new record with the given key and an independent copy of
// from's value and deadline.
func (t *Type) Copy(to, from *Record, key []byte) {
	value := to.Create(key, t.Kind, from.Deadline(), len(from.Value()))
	copy(value, from.Value())
	if t.Walk != nil {
		t.Walk(to.Mem, value, 0, arena.Copying(to.Mem))
	}
}
