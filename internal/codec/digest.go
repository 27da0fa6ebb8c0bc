package codec

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/sorrel-db/sorrel/internal/record"
)

// Digest tells values apart, whatever their form in memory and the order of their hash
// tables. It guards against accidents, not against forgery.
type Digest [20]byte

// DigestOf returns the digest of a key's type and value, and of whether it expires.
func DigestOf(r *record.Record) Digest { return digestValue(r).finish() }

// AddKey merges a key into the digest of a dataset, which starts as zeros. The order of the
// keys does not matter.
func (sum *Digest) AddKey(db int, r *record.Record) {
	d := digestValue(r)
	d.number(uint64(db))
	d.text(r.Key())
	for i, b := range d.finish() {
		sum[i] ^= b
	}
}

func digestValue(r *record.Record) *digester {
	d, row := new(digester), table.byKind[r.Kind()]
	d.text([]byte(row.typ.Name))
	d.number(uint64(min(r.Deadline(), 1)))
	row.digest(d, r)
	return d
}

// digester hashes a sequence of strings and numbers.
type digester xxh3.Uint128

func (d *digester) text(b []byte) {
	h := xxh3.Hash128(b)
	d.mix(h.Hi, h.Lo)
}

func (d *digester) number(n uint64) { d.mix(0, n) }

func (d *digester) mix(hi, lo uint64) {
	var b [32]byte
	for i, word := range [...]uint64{d.Hi, d.Lo, hi, lo} {
		binary.LittleEndian.PutUint64(b[8*i:], word)
	}
	*d = digester(xxh3.Hash128(b[:]))
}

// unordered takes in one of a run of elements whose order does not matter.
func (d *digester) unordered(element digester) { d.Hi, d.Lo = d.Hi+element.Hi, d.Lo+element.Lo }

func (d *digester) finish() Digest {
	state := xxh3.Uint128(*d).Bytes()
	wide := sha256.Sum256(state[:])
	return Digest(wide[:])
}
