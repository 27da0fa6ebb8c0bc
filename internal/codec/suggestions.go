package codec

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/completion"
)

// Suggestions are a count, then a string and a score each. Strings end with a zero. The versions
// of the encoding add to each entry:
const (
	suggestionPayloads = 1 // a payload
	suggestionCounts   = 2 // a number of documents, which means nothing in a key
)

func suggestionsRow() *row {
	return &row{
		typ: completion.Type, choose: always(typeModule), encode: encodeSuggestions,
		digest: func(d *digester, r *record.Record) {
			for e := range completion.From(r, nil) {
				d.text(e.String)
				d.number(uint64(math.Float32bits(e.Score)))
				d.text(e.Payload)
			}
		},
		forms: []form{{rdbType: typeModule, module: completion.Type.Name, skip: (*rdb.Reader).SkipModuleData, decode: decodeSuggestions}},
	}
}

func encodeSuggestions(w *rdb.Writer, r *record.Record, _ byte) {
	terminated := func(b []byte) {
		w.BeginModuleText(uint64(len(b)) + 1)
		w.Bytes(b)
		w.Byte(0)
	}
	w.Module(completion.Type.Name, suggestionPayloads)
	w.ModuleUint(uint64(completion.Len(r)))
	for e := range completion.From(r, nil) {
		terminated(e.String)
		w.ModuleDouble(float64(e.Score))
		terminated(e.Payload)
	}
	w.ModuleEnd()
}

func decodeSuggestions(d *Decoder) {
	in, version := d.in, d.in.ModuleVersion()
	terminated := func() []byte { return bytes.TrimSuffix(in.ModuleText(), []byte{0}) }
	d.create(0)
	in.Require(version <= suggestionCounts, "unknown version of suggestions")
	for left := in.ModuleUint(); left > 0 && in.OK(); left-- {
		e := completion.Entry{String: terminated(), Score: float32(in.ModuleDouble())}
		if version >= suggestionPayloads {
			e.Payload = terminated()
		}
		if version >= suggestionCounts {
			in.ModuleUint()
		}
		if in.Require(len(e.String) <= completion.MaxStringBytes && !math.IsNaN(float64(e.Score)), "a suggestion is too long or has no score") && in.OK() {
			completion.Put(d.r, e)
		}
	}
	in.ModuleEnd()
}
