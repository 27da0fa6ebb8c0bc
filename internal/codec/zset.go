package codec

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	typeZsetText     = 3
	typeZset         = 5
	typeZsetZiplist  = 12
	typeZsetListpack = 17
)

func zsetRow() *row {
	return &row{typ: zset.Type, choose: always(typeZset), encode: encodeZset, digest: digestZset, forms: []form{
		plainZset(typeZsetText, (*rdb.Reader).TextDouble),
		plainZset(typeZset, (*rdb.Reader).Double),
		packedForm(typeZsetZiplist, (*rdb.Reader).Ziplist, 2, addPackedToZset),
		packedForm(typeZsetListpack, (*rdb.Reader).Listpack, 2, addPackedToZset),
	}}
}

func encodeZset(w *rdb.Writer, r *record.Record, _ byte) {
	w.Count(zset.Len(r))
	for member, score := range zset.All(r) {
		w.Text(member)
		w.Double(score)
	}
}

func digestZset(d *digester, r *record.Record) {
	for member, score := range zset.All(r) {
		if score == 0 {
			score = 0 // the small form drops the sign of zero
		}
		d.text(member)
		d.number(math.Float64bits(score))
	}
}

// plainZset is a count of members, each with its score.
func plainZset(rdbType byte, score func(*rdb.Reader) float64) form {
	decode := func(d *Decoder) {
		d.create(0)
		for left := d.in.Count(); left > 0 && d.in.OK(); left -= len(d.pairs) {
			d.pairs = d.pairs[:0]
			for size := 0; len(d.pairs) < min(left, wholeItems) && size < wholeBytes && d.in.OK(); {
				member := d.in.Text()
				d.pairs, size = append(doubled(d.pairs, 1), zset.Pair{Member: member, Score: score(d.in)}), size+len(member)
			}
			addToZset(d)
		}
	}
	return form{rdbType: rdbType, decode: decode, skip: func(in *rdb.Reader) {
		in.Repeat(func() {
			in.SkipText()
			score(in)
		})
	}}
}

func addPackedToZset(d *Decoder, items [][]byte) {
	d.pairs = d.pairs[:0]
	for i := 0; i < len(items); i += 2 {
		whole, ok := number.ParseInt(items[i+1])
		score := float64(whole)
		if !ok {
			score = d.in.ParseDouble(items[i+1])
		}
		d.pairs = append(d.pairs, zset.Pair{Member: items[i], Score: score})
	}
	addToZset(d)
}

// addToZset adds the decoder's pairs.
func addToZset(d *Decoder) {
	for _, p := range d.pairs {
		d.in.Require(!math.IsNaN(p.Score), "a score is not a number")
	}
	if !d.in.OK() {
		return
	}
	before := zset.Len(d.r)
	limits := zset.Limits{Members: d.Config.ZsetMaxListpackEntries, MemberBytes: d.Config.ZsetMaxListpackValue}
	if before == 0 {
		zset.Load(d.r, d.pairs, limits)
	} else {
		zset.AddAll(d.r, len(d.pairs), func(i int) zset.Pair { return d.pairs[i] }, zset.IfAbsent, limits)
	}
	d.in.Require(zset.Len(d.r) == before+len(d.pairs), "a sorted set has a member twice")
}
