package codec

import (
	"errors"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

// ErrEmpty is Decode's error for a well-formed collection of no elements, which some
// releases of Redis have left in their files. The reader is at the value's end, and may go on.
var ErrEmpty = errors.New("empty collection")

// Decoder builds values, for one goroutine.
type Decoder struct {
	// Config decides between the small and large forms of values.
	Config *config.Config

	in       *rdb.Reader
	r        *record.Record
	typ      *record.Type
	key      []byte
	deadline int64
	// These keep their memory from one value to the next.
	items, fields [][]byte
	pairs         []zset.Pair
	json          jsonLoader
}

// Decode reads a value of an RDB type, validates it, and points r at a new record with it.
// After an error nothing is left allocated, and r names no record.
func (d *Decoder) Decode(in *rdb.Reader, rdbType byte, r *record.Record, key []byte, deadline int64) error {
	r.Clear()
	f := formOf(in, rdbType)
	if !in.OK() {
		return in.Err()
	}
	d.in, d.r, d.typ, d.key, d.deadline = in, r, f.row.typ, key, deadline
	f.decode(d)
	err := in.Err()
	if err == nil && !f.row.mayBeEmpty && d.typ.Len(r) == 0 {
		err = ErrEmpty
	}
	if err != nil {
		d.typ.WalkAll(r, arena.Visiting(r.Mem.Free))
		r.Clear()
	}
	return err
}

// create makes the record, with a value of n bytes for the caller to fill.
func (d *Decoder) create(n int) []byte { return d.r.Create(d.key, d.typ.Kind, d.deadline, n) }

// A batch of elements ends at either of these, which bounds what a huge value holds on the
// Go heap.
const (
	batchItems = 2048
	batchBytes = 1 << 20
	// Tables and trees are quickest to build in one go, so their batches are larger.
	wholeItems = 64 * batchItems
	wholeBytes = 4 * batchBytes
)

// doubled makes room for n more of a batch, where append would copy five times as much in all.
func doubled[T any](batch []T, n int) []T {
	if len(batch)+n > cap(batch) {
		return slices.Grow(batch, len(batch)+n)
	}
	return batch
}

// An adder puts some strings into a value.
type adder func(d *Decoder, items [][]byte)

// plainForm is a count of elements of some strings each, which are added a batch at a time.
func plainForm(rdbType byte, width, batch int, add adder) form {
	decode := func(d *Decoder) {
		d.create(0)
		for left := d.in.Count() * width; left > 0 && d.in.OK(); left -= len(d.items) {
			d.items = d.items[:0]
			for size := 0; len(d.items) < min(left, batch*width) && size < wholeBytes && d.in.OK(); {
				d.items = doubled(d.items, width)
				for range width {
					item := d.in.Text()
					d.items, size = append(d.items, item), size+len(item)
				}
			}
			if d.in.OK() {
				add(d, d.items)
			}
		}
	}
	return form{rdbType: rdbType, decode: decode, skip: func(in *rdb.Reader) {
		for n := in.Count() * width; n > 0 && in.OK(); n-- {
			in.SkipText()
		}
	}}
}

// An unpacker reads a string and appends the items that are packed in it.
type unpacker func(in *rdb.Reader, items [][]byte) [][]byte

// packedForm is one string in which elements of some items each are packed.
func packedForm(rdbType byte, unpack unpacker, width int, add adder) form {
	return form{rdbType: rdbType, skip: (*rdb.Reader).SkipText, decode: func(d *Decoder) {
		d.create(0)
		d.addPacked(unpack, width, add)
	}}
}

func (d *Decoder) addPacked(unpack unpacker, width int, add adder) {
	d.items = unpack(d.in, d.items[:0])
	if d.in.Require(len(d.items)%width == 0, "the last element is incomplete") && len(d.items) > 0 {
		add(d, d.items)
	}
}
