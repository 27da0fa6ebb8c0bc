// Package codec converts values to and from the RDB format, and digests them. Files of
// snapshots and the commands that move keys call it. Each data type has one file here, and
// one row in the table below.
package codec

import (
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
)

// A row is all that the package knows about one data type.
type row struct {
	typ *record.Type
	// choose returns the RDB type as which a version holds a value, and what of the value
	// does not fit that version, if anything.
	choose func(r *record.Record, version rdb.Version) (rdbType byte, misfit string)
	encode func(w *rdb.Writer, r *record.Record, rdbType byte)
	digest func(d *digester, r *record.Record)
	forms  []form
	// mayBeEmpty is set if a key can have a value of no elements.
	mayBeEmpty bool
}

// A form is one of the ways in which a data type is stored.
type form struct {
	rdbType byte
	// module is the name of the module's type, if rdbType is typeModule.
	module string
	// decode creates the decoder's record and reads the value into it. The record can be
	// walked and freed even if that fails.
	decode func(d *Decoder)
	// skip finds the value's end without building it.
	skip func(in *rdb.Reader)

	row *row
}

// typeModule is the RDB type of all values whose type a module defines.
const typeModule = 7

var table = index(stringRow(), listRow(), setRow(), zsetRow(), hashRow(), streamRow(), arrayRow(),
	bloomRow(), cuckooRow(), cmsRow(), topKRow(), tDigestRow(), seriesRow(), jsonRow(), suggestionsRow(), vectorSetRow())

type lookup struct {
	byKind   [record.MaxKinds]*row
	byType   [256]*form
	byModule map[string]*form
}

func index(rows ...*row) *lookup {
	t := &lookup{byModule: map[string]*form{}}
	for _, row := range rows {
		t.byKind[row.typ.Kind] = row
		for _, f := range row.forms {
			if f.row = row; f.rdbType == typeModule {
				t.byModule[f.module] = &f
			} else {
				t.byType[f.rdbType] = &f
			}
		}
	}
	return t
}

// ErrUnknownType is the cause of the error for a value of a type that has no row.
var ErrUnknownType = errors.New("unknown type of value")

// formOf returns the form of the value that comes next, or fails and returns nil.
func formOf(in *rdb.Reader, rdbType byte) *form {
	if rdbType == typeModule {
		name := in.Module()
		if table.byModule[name] == nil {
			in.Fail(fmt.Errorf("%w: the module type %s", ErrUnknownType, name))
		}
		return table.byModule[name]
	}
	if table.byType[rdbType] == nil || in.Version == rdb.Valkey && rdbType > typeValkeyHash {
		in.Fail(fmt.Errorf("%w: %d", ErrUnknownType, rdbType))
		return nil
	}
	return table.byType[rdbType]
}

// Skip passes over a value of an RDB type. It checks only what it needs to find the end.
func Skip(in *rdb.Reader, rdbType byte) {
	if f := formOf(in, rdbType); f != nil {
		f.skip(in)
	}
}

// ModuleType returns the name of the module's type as which a value is stored, or "".
func ModuleType(r *record.Record) string { return table.byKind[r.Kind()].forms[0].module }

// MisfitError says that a version of the format cannot hold a key.
type MisfitError struct {
	Key     string
	What    string
	Version rdb.Version
}

func (e *MisfitError) Error() string {
	return fmt.Sprintf("key %q: RDB version %d cannot hold %s", e.Key, e.Version, e.What)
}

// Choose returns the RDB type as which a writable version holds a value. The error is a
// *MisfitError.
func Choose(r *record.Record, version rdb.Version) (rdbType byte, err error) {
	rdbType, misfit := table.byKind[r.Kind()].choose(r, version)
	if misfit != "" {
		return 0, &MisfitError{string(r.Key()), misfit, version}
	}
	return rdbType, nil
}

// always is the choice of a type that every version holds in the same way.
func always(rdbType byte) func(*record.Record, rdb.Version) (byte, string) {
	return func(*record.Record, rdb.Version) (byte, string) { return rdbType, "" }
}

// Encode writes a value as the RDB type that Choose has returned for it.
func Encode(w *rdb.Writer, r *record.Record, rdbType byte) {
	table.byKind[r.Kind()].encode(w, r, rdbType)
}

// Dump returns a value as a payload for RESTORE, in the oldest version from a given one on
// that can hold it.
func Dump(r *record.Record, oldest rdb.Version) []byte { return DumpInto(nil, r, oldest) }

// DumpInto is Dump into a buffer, which it overwrites or outgrows.
func DumpInto(buf []byte, r *record.Record, oldest rdb.Version) []byte {
	rdbType, err := Choose(r, oldest)
	if err != nil {
		return DumpInto(buf, r, rdb.Latest)
	}
	w := rdb.NewPayload(oldest)
	w.Use(buf)
	w.Byte(rdbType)
	Encode(w, r, rdbType)
	return w.Payload()
}
