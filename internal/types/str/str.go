// Package str is the string type, whose value is simply its bytes. The families of
// strings, bitmaps and HyperLogLogs call it.
package str

import (
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Type describes strings.
var Type = &record.Type{
	Kind:     record.String,
	Name:     "string",
	Encoding: encoding,
	Len:      func(r *record.Record) int { return len(r.Value()) },
}

// longestEmbedded is the length up to which Redis calls a string embstr.
const longestEmbedded = 44

func encoding(r *record.Record) string {
	if _, ok := number.ParseInt(r.Value()); ok {
		return "int"
	}
	if len(r.Value()) <= longestEmbedded {
		return "embstr"
	}
	return "raw"
}

// Set replaces the string with b, which is not a part of it.
func Set(r *record.Record, b []byte) { copy(r.Splice(0, len(r.Value()), len(b)), b) }

// Range returns n bytes of the string from off on, announced for writing. A string
// that is too short is first extended with zeros.
func Range(r *record.Record, off, n int) []byte {
	if length := len(r.Value()); length < off+n {
		clear(r.Splice(length, 0, off+n-length)[length:])
	}
	return r.Splice(off, n, n)[off : off+n]
}
