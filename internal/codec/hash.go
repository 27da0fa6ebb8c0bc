package codec

import (
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/hash"
)

const (
	typeHash         = 4
	typeHashZipmap   = 9
	typeHashZiplist  = 13
	typeHashListpack = 16
	// typeValkeyHash is, in Redis's versions, the draft of typeTimedHash: like
	// typeDraftTimedListpack, it does not begin with the earliest deadline.
	typeValkeyHash         = 22
	typeDraftTimedListpack = 23
	typeTimedHash          = 24
	typeTimedListpack      = 25

	// maxStoredDeadline is the latest that Redis's forms allow. Valkey's has no bound.
	maxStoredDeadline = 1<<48 - 1
)

func hashRow() *row {
	return &row{typ: hash.Type, choose: chooseHash, encode: encodeHash, digest: digestHash, forms: []form{
		plainForm(typeHash, 2, wholeItems, addToHash),
		packedForm(typeHashZipmap, (*rdb.Reader).Zipmap, 2, addToHash),
		packedForm(typeHashZiplist, (*rdb.Reader).Ziplist, 2, addToHash),
		packedForm(typeHashListpack, (*rdb.Reader).Listpack, 2, addToHash),
		timedHash(typeValkeyHash, func(*rdb.Reader) int64 { return 1 }),
		timedHash(typeTimedHash, (*rdb.Reader).Int64),
		packedForm(typeDraftTimedListpack, (*rdb.Reader).Listpack, 3, addTimedToHash),
		afterEarliest(packedForm(typeTimedListpack, (*rdb.Reader).Listpack, 3, addTimedToHash)),
	}}
}

func chooseHash(r *record.Record, version rdb.Version) (byte, string) {
	switch {
	case hash.Of(r).Earliest() == 0:
		return typeHash, ""
	case version < rdb.Latest:
		return 0, "the deadlines of a hash's fields"
	}
	return typeTimedHash, ""
}

func encodeHash(w *rdb.Writer, r *record.Record, rdbType byte) {
	earliest := hash.Of(r).Earliest()
	if rdbType == typeTimedHash {
		w.Int64(earliest)
	}
	w.Count(hash.Of(r).Len())
	for f := range hash.Of(r).All() {
		if f.Deadline != 0 {
			w.Length(uint64(f.Deadline - earliest + 1))
		} else if rdbType == typeTimedHash {
			w.Length(0)
		}
		w.Text(f.Key)
		w.Text(f.Value)
	}
}

func digestHash(d *digester, r *record.Record) {
	for f := range hash.Of(r).All() {
		var element digester
		element.text(f.Key)
		element.text(f.Value)
		element.number(uint64(f.Deadline))
		d.unordered(element)
	}
}

func hashLimits(d *Decoder) hash.Limits {
	return hash.Limits{Fields: d.Config.HashMaxListpackEntries, Bytes: d.Config.HashMaxListpackValue}
}

const faultFieldTwice = "a hash has a field twice"

func addToHash(d *Decoder, items [][]byte) {
	d.in.Require(hash.Of(d.r).Load(items, hashLimits(d)) == len(items)/2, faultFieldTwice)
}

// addField keeps a field whose deadline has passed: expiry removes it as it does any other.
func addField(d *Decoder, f hash.Field) {
	if d.in.Require(f.Deadline >= 0 && (f.Deadline <= maxStoredDeadline || d.in.Version == rdb.Valkey), "a field's deadline is out of range") {
		f.Deadline = min(f.Deadline, hash.MaxDeadline)
		d.in.Require(hash.Of(d.r).Set(f, hashLimits(d)), faultFieldTwice)
	}
}

func addTimedToHash(d *Decoder, items [][]byte) {
	for i := 0; i < len(items); i += 3 {
		deadline, ok := number.ParseInt(items[i+2])
		d.in.Require(ok, "a field's deadline is not a number")
		addField(d, hash.Field{Key: items[i], Value: items[i+1], Deadline: deadline})
	}
}

// afterEarliest is a form that follows the earliest deadline, and does not depend on it.
func afterEarliest(f form) form {
	return form{
		rdbType: f.rdbType,
		decode:  func(d *Decoder) { d.in.Skip(8); f.decode(d) },
		skip:    func(in *rdb.Reader) { in.Skip(8); f.skip(in) },
	}
}

// timedHash is a count of fields with deadlines. Redis puts each before its field, counted
// from 1 at the earliest; Valkey puts it after, as it is.
func timedHash(rdbType byte, readEarliest func(*rdb.Reader) int64) form {
	each := func(in *rdb.Reader, visit func(hash.Field)) {
		earliest := readEarliest(in)
		in.Repeat(func() {
			var f hash.Field
			if in.Version == rdb.Valkey {
				f.Key, f.Value, f.Deadline = in.Text(), in.Text(), rdb.Deadline(in.Int64())
			} else {
				if offset := int64(in.Count()); offset != 0 {
					f.Deadline = earliest + offset - 1
				}
				f.Key, f.Value = in.Text(), in.Text()
			}
			visit(f)
		})
	}
	decode := func(d *Decoder) {
		d.create(0)
		each(d.in, func(f hash.Field) { addField(d, f) })
	}
	return form{rdbType: rdbType, decode: decode, skip: func(in *rdb.Reader) {
		each(in, func(hash.Field) { in.Release() })
	}}
}
