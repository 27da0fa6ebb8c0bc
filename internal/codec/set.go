package codec

import (
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/set"
)

const (
	typeSet         = 2
	typeSetIntset   = 11
	typeSetListpack = 20
)

func setRow() *row {
	return &row{typ: set.Type, choose: always(typeSet), encode: encodeSet, digest: digestSet, forms: []form{
		plainForm(typeSet, 1, wholeItems, addToSet),
		packedForm(typeSetIntset, (*rdb.Reader).Intset, 1, addToSet),
		packedForm(typeSetListpack, (*rdb.Reader).Listpack, 1, addToSet),
	}}
}

func encodeSet(w *rdb.Writer, r *record.Record, _ byte) {
	w.Count(set.Of(r).Len())
	for member := range set.Of(r).Each {
		w.Text(member)
	}
}

func digestSet(d *digester, r *record.Record) {
	for member := range set.Of(r).Each {
		var element digester
		element.text(member)
		d.unordered(element)
	}
}

func addToSet(d *Decoder, members [][]byte) {
	c := d.Config
	limits := set.Limits{Ints: c.SetMaxIntsetEntries, Members: c.SetMaxListpackEntries, MemberBytes: c.SetMaxListpackValue}
	d.in.Require(set.Of(d.r).Load(limits, members) == len(members), "a set has a member twice")
}
