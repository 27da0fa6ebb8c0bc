package codec

import (
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const typeString = 0

func stringRow() *row {
	return &row{
		typ: str.Type, choose: always(typeString), mayBeEmpty: true,
		encode: func(w *rdb.Writer, r *record.Record, _ byte) { w.TextOrInt(r.Value()) },
		digest: func(d *digester, r *record.Record) { d.text(r.Value()) },
		forms:  []form{{rdbType: typeString, decode: decodeString, skip: (*rdb.Reader).SkipText}},
	}
}

// decodeString reads straight into the record, which grows only as the bytes arrive.
func decodeString(d *Decoder) {
	first, size := d.in.BeginText()
	if size > 0 {
		first = d.in.Some(size)
	}
	value := d.create(len(first))
	for have := copy(value, first); have < size && d.in.OK(); {
		if have == len(value) {
			value = d.r.Splice(have, 0, min(size, max(4*have, batchBytes))-have)
		}
		have += copy(value[have:], d.in.Some(len(value)-have))
	}
}
