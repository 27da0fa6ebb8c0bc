package codec

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

// A node is a base ID and a listpack of a stream's entries:
//
//	head   live entries, deleted entries, number of names, the names, 0
//	entry  flags, the ID's two distances from the base, the fields, the number of items so far
//
// The fields are one value for each name of the head if the flags say so, and otherwise
// their number and then names and values in turn.
const (
	entryDeleted   = 1
	entrySameNames = 2

	entryItems = 3 // before the fields

	// A node of more than manyEntries may have at most maxSharedNames bytes of names in its
	// head, as they may be repeated for each. With default settings a node has 100 entries.
	manyEntries    = 1000
	maxSharedNames = 4 << 10
)

// encodeNodes writes one node for each block of the stream.
func encodeNodes(w *rdb.Writer, s stream.Stream) {
	n := nodeWriter{names: make([][]byte, 0, 8)}
	var it stream.Iter
	w.Count(s.Blocks())
	for it.Seek(s, stream.ID{}); it.Valid(); {
		n.begin(it.ID(), it.Fields())
		for more := true; more; more = it.Valid() && !it.StartsBlock() {
			n.add(it.ID(), it.Fields())
			it.Next()
		}
		n.end(w)
	}
}

type nodeWriter struct {
	head, entries rdb.Listpack
	base          stream.ID
	names         [][]byte
	count         int64
}

func (n *nodeWriter) begin(id stream.ID, fields stream.Fields) {
	n.head.Reset()
	n.entries.Reset()
	n.base, n.names, n.count = id, n.names[:0], 0
	for fields.Left > 0 {
		name, _ := fields.Next()
		n.names = append(n.names, name)
	}
}

func (n *nodeWriter) hasNames(fields stream.Fields) bool {
	return fields.Left == len(n.names) && !slices.ContainsFunc(n.names, func(want []byte) bool {
		name, _ := fields.Next()
		return !bytes.Equal(name, want)
	})
}

func (n *nodeWriter) add(id stream.ID, fields stream.Fields) {
	same, flags, items := n.hasNames(fields), int64(entrySameNames), entryItems+fields.Left
	if !same {
		flags, items = 0, items+1+fields.Left
	}
	n.entries.Int(flags)
	n.entries.Int(int64(id.Ms - n.base.Ms))
	if n.entries.Int(int64(id.Seq - n.base.Seq)); !same {
		n.entries.Int(int64(fields.Left))
	}
	for fields.Left > 0 {
		name, value := fields.Next()
		if !same {
			n.entries.Text(name)
		}
		n.entries.Text(value)
	}
	n.entries.Int(int64(items))
	n.count++
}

func (n *nodeWriter) end(w *rdb.Writer) {
	n.head.Int(n.count)
	n.head.Int(0)
	n.head.Int(int64(len(n.names)))
	for _, name := range n.names {
		n.head.Text(name)
	}
	n.head.Int(0)
	w.Count(rawIDSize)
	writeRawID(w, n.base)
	w.Listpack(&n.head, &n.entries)
}

// nodeReader takes the items of a node in turn.
type nodeReader struct {
	in    *rdb.Reader
	items [][]byte
	names [][]byte
}

const faultNode = "damaged node of a stream"

// take returns count times width items, or none after an error.
func (n *nodeReader) take(count, width int64) (taken [][]byte) {
	if left := int64(len(n.items)); n.in.Require(count >= 0 && count <= left && count*width <= left, faultNode) {
		taken, n.items = n.items[:count*width], n.items[count*width:]
	}
	return taken
}

func (n *nodeReader) int() (value int64) {
	ok := len(n.items) > 0
	if ok {
		value, ok = number.ParseInt(n.items[0])
		n.items = n.items[1:]
	}
	n.in.Require(ok, faultNode)
	return value
}

// fields appends the names and values of an entry, and reads the item that ends it.
func (n *nodeReader) fields(fields [][]byte, flags int64) [][]byte {
	before := len(n.items)
	if flags&entrySameNames == 0 {
		fields = append(fields, n.take(n.int(), 2)...)
	} else {
		for i, value := range n.take(int64(len(n.names)), 1) {
			fields = append(fields, n.names[i], value)
		}
	}
	items := int64(entryItems + before - len(n.items))
	n.in.Require(n.int() == items && len(fields) > 0 && totalLen(fields) <= stream.MaxEntryBytes, faultNode)
	return fields
}

func totalLen(items [][]byte) (n int) {
	for _, item := range items {
		n += len(item)
	}
	return n
}

// decodeNode appends the entries of a node.
func decodeNode(d *Decoder, s stream.Stream) {
	in, raw := d.in, d.in.Text()
	if !in.Require(len(raw) == rawIDSize, faultNode) {
		return
	}
	base := stream.ID{Ms: binary.BigEndian.Uint64(raw), Seq: binary.BigEndian.Uint64(raw[8:])}
	d.items = in.Listpack(d.items[:0])
	n := nodeReader{in: in, items: d.items}
	live, deleted := n.int(), n.int()
	n.names = n.take(n.int(), 1)
	in.Require(n.int() == 0, faultNode)
	in.Require(live <= manyEntries || totalLen(n.names) <= maxSharedNames, "a node of a stream repeats too many bytes of names")
	// Starting a block with each node keeps what approximate trimming removes.
	limits := stream.Limits{Entries: 1}
	for len(n.items) > 0 && in.OK() {
		flags := n.int()
		id := stream.ID{Ms: base.Ms + uint64(n.int()), Seq: base.Seq + uint64(n.int())}
		d.fields = n.fields(d.fields[:0], flags)
		if flags&entryDeleted != 0 {
			deleted--
			continue
		}
		if live--; in.Require(s.Marks().Last.Less(id), "a stream's entries are out of order") && in.Require(live >= 0, faultNode) {
			s.Append(id, d.fields, limits)
		}
		limits = stream.Limits{Entries: d.Config.StreamNodeMaxEntries, Bytes: d.Config.StreamNodeMaxBytes}
	}
	in.Require(live == 0 && deleted == 0, "a node of a stream does not have its declared number of entries")
}
